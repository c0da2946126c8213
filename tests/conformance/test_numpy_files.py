"""weft reads what NumPy writes, and NumPy reads what weft writes."""

import numpy as np
import pytest

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
SHAPES = [(), (5,), (0, 3), (2, 3, 4)]


def arrays_of(code):
    random = np.random.default_rng(1)
    return {
        f"{shape} {order} {byte_order}": np.array(
            random.uniform(0, 100, shape).round() % 7, byte_order + code, order=order
        )
        for shape in SHAPES
        for order in "CF"
        for byte_order in "<>"
    }


def assert_same(found, expected):
    native = expected.astype(expected.dtype.newbyteorder("="))
    np.testing.assert_array_equal(found, native, strict=True)


@pytest.mark.parametrize("code", TYPES)
def test_every_type_order_and_byte_order_survives(weft, code):
    arrays = arrays_of(code)
    found = weft("numpy_files", **arrays)
    assert list(found) == list(arrays)
    for name, array in arrays.items():
        assert_same(found[name], array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_is_read_and_the_copy_is_what_numpy_saves(weft, tmp_path, version):
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    with (tmp_path / "source.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    weft("numpy_files", tmp_path / "source.npy", tmp_path / "copy.npy")
    np.save(tmp_path / "numpy.npy", array)
    assert (tmp_path / "copy.npy").read_bytes() == (tmp_path / "numpy.npy").read_bytes()


def test_a_compressed_archive_is_read(weft, tmp_path):
    # Zeros compress about as far as deflate can, which tries the bound on a member's size.
    arrays = {"zeros": np.zeros(20_000_000, np.float32), "größe/名前": np.arange(4)}
    np.savez_compressed(tmp_path / "source.npz", **arrays)
    weft("numpy_files", tmp_path / "source.npz", tmp_path / "copy.npz")
    with np.load(tmp_path / "copy.npz") as found:
        for name, array in arrays.items():
            assert_same(found[name], array)


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.zeros(2, complex), "complex"),
        (np.array(["cat"]), "text"),
        (np.array([{}]), "pickled"),
        (np.zeros(2, [("a", "f4")]), "records"),
    ],
)
def test_other_elements_are_refused_by_name(weft, array, reason):
    with pytest.raises(ValueError, match=f"member 'x.npy'.*{reason}"):
        weft("numpy_files", x=array)
