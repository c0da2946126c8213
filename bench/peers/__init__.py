"""Sets each peer up. One module imports one peer, so a fresh process loads no other."""
