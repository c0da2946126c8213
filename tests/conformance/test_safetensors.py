"""weft reads what the safetensors package writes, and the package reads what weft writes."""

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

TYPES = [torch.bool, torch.int8, torch.int16, torch.int32, torch.int64, torch.uint8, torch.uint16]
TYPES += [torch.uint32, torch.uint64, torch.float16, torch.bfloat16, torch.float32, torch.float64]


@pytest.mark.parametrize("metadata", [None, {}, {"format": "pt", "note": 'say "é"'}])
def test_every_type_goes_both_ways(weft, tmp_path, metadata):
    tensors = {str(dtype): (torch.arange(15).reshape(3, 5) * 1.5).to(dtype) for dtype in TYPES}
    tensors |= {"scalar": torch.tensor(-3), "empty": torch.zeros(2, 0), "größe": torch.ones(1)}
    save_file(tensors, tmp_path / "theirs", metadata)

    numbers = weft("safetensors", tmp_path / "theirs", tmp_path / "ours")

    ours = load_file(tmp_path / "ours")
    assert numbers.keys() == ours.keys() == tensors.keys()
    for name, tensor in tensors.items():
        np.testing.assert_array_equal(numbers[name], tensor.double().numpy(), strict=True)
        assert ours[name].dtype == tensor.dtype
        assert torch.equal(ours[name], tensor)
    with safe_open(tmp_path / "ours", "pt") as file:
        assert file.metadata() == {"format": "pt"}


def test_a_file_without_tensors(weft, tmp_path):
    save_file({}, tmp_path / "theirs")
    assert weft("safetensors", tmp_path / "theirs", tmp_path / "ours") == {}
    assert load_file(tmp_path / "ours") == {}


def test_floats_of_eight_bits_are_refused_by_name(weft, tmp_path):
    save_file({"q": torch.zeros(4, dtype=torch.float8_e4m3fn)}, tmp_path / "theirs")
    with pytest.raises(ValueError, match=r"tensor 'q'.*F8_E4M3"):
        weft("safetensors", tmp_path / "theirs", tmp_path / "ours")
