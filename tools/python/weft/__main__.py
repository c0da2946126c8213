"""The `weft` command."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).parent / "bin" / "weft", ["weft", *sys.argv[1:]])


if __name__ == "__main__":
    main()
