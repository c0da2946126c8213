"""Pictures are resized as PyTorch resizes them."""

import numpy as np
import pytest
import torch


@pytest.mark.parametrize(
    ("size", "target"),
    [((280, 280), (28, 28)), ((45, 75), (21, 35)), ((6, 8), (33, 44)), ((200, 201), (7, 7))],
)
def test_resizing_matches_antialiased_bilinear(weft, tmp_path, size, target):
    picture = np.random.default_rng(0).integers(256, size=(3, *size), dtype=np.uint8)
    found = weft("pictures", tmp_path / "a.png", *target, picture=picture)["input"]
    expected = torch.nn.functional.interpolate(
        torch.from_numpy(picture[None] / 255), target, mode="bilinear", antialias=True
    )
    np.testing.assert_allclose(found, expected.numpy(), atol=1e-6)
