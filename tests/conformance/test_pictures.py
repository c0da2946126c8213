"""Pictures are decoded, turned, resized and cropped to the same bytes as by Pillow."""

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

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


FORMATS = [
    *(("a.webp", "RGB", each) for each in ({}, {"lossless": True})),
    *(("a.tif", mode, {}) for mode in ("RGB", "L", "P", "1")),
    *(("a.tif", "RGB", {"compression": each}) for each in ("tiff_lzw", "tiff_adobe_deflate")),
    ("a.tif", "1", {"compression": "group4"}),
    *(("a.bmp", mode, {}) for mode in ("RGB", "RGBA", "L", "P", "1")),
    *(("a.gif", mode, {"interlace": each}) for mode in ("P", "L") for each in (False, True)),
    *(("a.ppm", mode, {}) for mode in ("RGB", "L", "1")),
]


@pytest.mark.parametrize(("name", "mode", "settings"), FORMATS)
def test_other_formats_and_their_cut_files(weft, tmp_path, name, mode, settings):
    path = tmp_path / name
    noise(37, 53).convert(mode).save(path, **settings)
    assert_same(weft("pictures", path), Image.open(path))
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(ValueError, match=f"{name}: .*damaged"):
        weft("pictures", path)


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.tif"])
def test_the_first_frame_of_several_is_read(weft, tmp_path, name):
    first = noise(9, 7)
    first.save(tmp_path / name, save_all=True, append_images=[ImageOps.invert(first)])
    assert_same(weft("pictures", tmp_path / name), Image.open(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "dtype", "divisor"), [("a.png", "u2", 257), ("a.tif", "u2", 257), ("a.tif", "f4", 1)]
)
def test_deep_pictures_keep_their_depth_through_resizing(weft, tmp_path, name, dtype, divisor):
    levels = np.random.default_rng(0).uniform(0, 100, (20, 30)).astype(dtype)
    Image.fromarray(levels).save(tmp_path / name)
    np.testing.assert_allclose(
        weft("pictures", tmp_path / name)["pixels"][1], levels / divisor, 1e-6
    )
    expected = Image.fromarray(levels.astype("f4") / divisor).resize(
        (9, 7), Image.Resampling.BICUBIC
    )
    found = weft("pictures", tmp_path / name, 7, 9, "bicubic", 0)["pixels"][0, 2]
    np.testing.assert_allclose(found, np.asarray(expected), 1e-4)


@pytest.mark.parametrize("orientation", [3, 6])
@pytest.mark.parametrize("where", ["a.jpg", "a.webp", "xmp.png", "raw.png", "a.tif", "palette.tif"])
def test_orientation_wherever_it_is_written(weft, tmp_path, where, orientation):
    exif, chunks = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x112] = orientation
    xmp = f'<x:xmpmeta><rdf:Description tiff:Orientation="{orientation}"/></x:xmpmeta>'
    if where == "raw.png":
        chunks.add_text(
            "Raw profile type exif", f"\nexif\n  32\n{exif.tobytes().hex()}\n", zip=True
        )
    else:
        chunks.add_itxt("XML:com.adobe.xmp", xmp)
    settings = {"exif": exif} if where.endswith("tif") else {"xmp": xmp.encode(), "pnginfo": chunks}
    picture = noise(2, 4).convert("P" if where == "palette.tif" else "RGB")
    picture.save(tmp_path / where, **settings)
    results = weft("pictures", tmp_path / where)
    assert results["pixels"].shape == ((3, 4, 2) if orientation > 4 else (3, 2, 4))
    stored = picture if where.endswith("tif") else Image.open(tmp_path / where)
    assert_same(results, stored.rotate(180 if orientation == 3 else 270, expand=True))


@pytest.mark.parametrize(("ink", "behind"), [(255, 0), (0, 255)])
def test_a_glyph_on_nothing_stays_visible(weft, tmp_path, ink, behind):
    Image.fromarray(np.array([[[ink, 255], [ink, 0]]], "u1")).save(tmp_path / "a.png")
    assert weft("pictures", tmp_path / "a.png")["pixels"][0].tolist() == [[ink, behind]]
