"""Pictures are decoded, turned, resized and cropped to the same bytes as by Pillow."""

import numpy as np
import pytest
from PIL import Image, ImageOps

FILTERS = ["bilinear", "bicubic", "nearest"]


def noise(height, width):
    return Image.fromarray(
        np.random.default_rng(0).integers(256, size=(height, width, 3), dtype="u1")
    )


def assert_same(results, picture):
    expected = np.asarray(picture.convert("RGB")).transpose(2, 0, 1)
    found = results["pixels"]
    np.testing.assert_array_equal(found.reshape(found.shape[-3:]), expected)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(
    ("size", "target"),
    [
        ((280, 280), (28, 28)),
        ((45, 75), (21, 35)),
        ((6, 8), (33, 44)),
        ((200, 201), (7, 7)),
        ((50, 31), (50, 64)),
        ((1, 1), (5, 2)),
    ],
)
def test_resizing(weft, tmp_path, size, target, name):
    picture = noise(*size)
    picture.save(tmp_path / "a.png")
    expected = picture.resize(target[::-1], Image.Resampling[name.upper()])
    assert_same(weft("pictures", tmp_path / "a.png", *target, name, 0), expected)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("size", [(375, 500), (500, 333), (100, 101), (256, 259), (256, 257)])
def test_resizing_the_shorter_side_and_cropping_the_centre(weft, tmp_path, size, name):
    picture = noise(*size)
    picture.save(tmp_path / "a.png")
    # The sizes and offsets of torchvision's Resize(256) and CenterCrop(224).
    height, width = (int(256 * side / min(size)) for side in size)
    top, left = round((height - 224) / 2), round((width - 224) / 2)
    resized = picture.resize((width, height), Image.Resampling[name.upper()])
    expected = resized.crop((left, top, left + 224, top + 224))
    assert_same(weft("pictures", tmp_path / "a.png", 224, 224, name, 256), expected)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("settings", [{}, {"progressive": True}, {"subsampling": 0, "quality": 98}])
def test_jpeg_decoding(weft, tmp_path, mode, settings):
    picture = noise(37, 53).convert(mode)
    if mode == "CMYK":  # The conversion leaves the black ink empty.
        picture = Image.merge(mode, [*picture.split()[:3], picture.getchannel(0).rotate(180)])
    picture.save(tmp_path / "a.jpg", **settings)
    assert_same(weft("pictures", tmp_path / "a.jpg"), Image.open(tmp_path / "a.jpg"))


@pytest.mark.parametrize(("name", "order"), [("a.jpg", "<"), ("a.jpg", ">"), ("a.png", ">")])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(weft, tmp_path, name, order, orientation):
    exif = Image.Exif()
    exif.endian = order
    exif[0x10F] = "camera"
    exif[0x112] = orientation
    noise(2, 4).save(tmp_path / name, exif=exif)
    results = weft("pictures", tmp_path / name)
    assert results["pixels"].shape == ((3, 4, 2) if orientation > 4 else (3, 2, 4))
    assert_same(results, ImageOps.exif_transpose(Image.open(tmp_path / name)))


@pytest.mark.parametrize("progressive", [False, True])
def test_a_cut_jpeg_is_refused(weft, tmp_path, progressive):
    path = tmp_path / "a.jpg"
    noise(64, 64).save(path, progressive=progressive)
    whole = path.read_bytes()
    for size in range(3, len(whole), len(whole) // 7):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"a\.jpg: the JPEG is cut short"):
            weft("pictures", path)


def test_a_huge_jpeg_is_refused_by_its_header(weft, tmp_path):
    path = tmp_path / "a.jpg"
    noise(8, 8).save(path)
    path.write_bytes(path.read_bytes().replace(b"\x08\0\x08\0\x08", b"\x08\xea\x60\xea\x60", 1))
    with pytest.raises(ValueError, match="60000 by 60000 pixels, but the limit"):
        weft("pictures", path)
