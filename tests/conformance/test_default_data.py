"""With default settings, the command learns what the data means, or says what is unclear."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest
from PIL import Image

RANDOM = np.random.default_rng


@pytest.fixture
def fit(cli):
    """Makes and trains m.weft, and returns its measures on the same data."""

    def run(data, flags="", epochs=30):
        cli(f"new --data {data} {flags} -o new.weft")
        cli(f"train new.weft --data {data} --epochs {epochs} -o m.weft --threads 1")
        return json.loads(cli(f"eval m.weft --data {data} --json"))

    return run


def write(tmp_path, name="t.csv", **columns):
    pd.DataFrame(columns).to_csv(tmp_path / name, index=False)


def test_many_towns_are_learned_through_an_embedding(cli, fit, tmp_path):
    town = np.repeat(np.arange(1200), 10)
    worth = RANDOM(0).uniform(0, 100, 1200)
    area = RANDOM(1).uniform(0, 10, town.size)
    write(tmp_path, area=area, town=[f"t{each}" for each in town], y=worth[town] + area)
    assert fit("t.csv", "--target y", epochs=5)["r_squared"] > 0.98
    assert "CategoryEmbedding" in cli("inspect m.weft")
    cli("convert m.weft m.onnx")
    write(tmp_path, area=[5], town=["t77"])
    cli("run m.onnx t.csv -o p.npy")
    assert np.load(tmp_path / "p.npy").item() == pytest.approx(worth[77] + 5, abs=10)


@pytest.mark.parametrize(
    ("columns", "message", "cure"),
    [
        ({"y": ["a", "A"] * 52}, '"a" and "A" could be one class or two', "--case keep"),
        ({"y": list(range(26)) * 4}, "could be classes or a quantity", "--task classification"),
        ({"m": [f"{i} {'kg' if i % 2 else 'g'}" for i in range(104)]}, 'of "g"', "--ignore m"),
        ({"m": [f"{'$' if i % 2 else '€'}{i}" for i in range(104)]}, 'of "€"', "--ignore m"),
    ],
)
def test_what_the_data_leaves_open_is_refused(cli, tmp_path, columns, message, cure):
    write(tmp_path, **{"x": RANDOM(0).random(104), "y": RANDOM(1).random(104), **columns})
    assert message in cli("new --data t.csv --target y -o m.weft", refused=True)
    cli(f"new --data t.csv --target y -o m.weft {cure}")


def test_raw_arrays_and_unknown_columns_are_refused(cli, tmp_path):
    write(tmp_path, x=RANDOM(0).random(50), y=RANDOM(1).random(50))
    cli("new --data t.csv --target y -o m.weft")
    np.save(tmp_path / "x.npy", np.zeros((1, 1), "f4"))
    assert "--prepared" in cli("run m.weft x.npy", refused=True)
    cli("run m.weft x.npy --prepared")
    assert "'nothing'" in cli("train m.weft --data t.csv --ignore nothing -o n.weft", refused=True)


@pytest.mark.parametrize("names", [[-1, 1], [-1.0, 1.0], [0.0, 1.0, 2.0]])
def test_signs_and_whole_floats_are_classes(fit, tmp_path, names):
    classes = np.arange(120) % len(names)
    x = np.eye(3)[classes] + RANDOM(0).normal(0, 0.1, (120, 3))
    np.savez(tmp_path / "d.npz", x=x, y=np.array(names)[classes])
    assert fit("d.npz")["accuracy"] == 1


def test_pictures_in_an_array_may_have_their_channels_last(cli, tmp_path):
    np.savez(tmp_path / "d.npz", x=np.zeros((8, 28, 28, 3), "u1"), y=np.arange(8) % 2)
    cli("new --data d.npz -o m.weft")
    assert "f32[batch,3,28,28]" in cli("inspect m.weft")


def write_pictures(tmp_path, ranges, dtype="u1", shape=(8, 8, 3)):
    for name, (low, high) in ranges.items():
        (tmp_path / "pictures" / name).mkdir(parents=True)
        for i in range(20):
            pixels = RANDOM(i).integers(low, high, shape).astype(dtype)
            Image.fromarray(pixels).save(tmp_path / "pictures" / name / f"{i}.png")


def test_dark_pictures_of_16_bits_are_told_apart(fit, tmp_path):
    write_pictures(tmp_path, {"dim": (5, 45), "bright": (80, 120)}, "u2", (8, 8))
    assert fit("pictures")["accuracy"] == 1


def test_a_picture_that_weft_cannot_read_is_named(cli, tmp_path):
    write_pictures(tmp_path, {"a": (0, 9), "b": (9, 99)})
    (tmp_path / "pictures/a/scan.dcm").write_bytes(bytes(128) + b"DICM")
    assert "scan.dcm" in cli("new --data pictures -o m.weft", refused=True)


def save_text(tmp_path, text, **arrays):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(value, "f4"), name)
        for name, value in arrays.items()
    )
    onnx.save(model, tmp_path / "m.onnx")


def test_a_good_model_keeps_its_order_of_classes(cli, tmp_path):
    x = RANDOM(0).uniform(-3, 3, 300)
    write(tmp_path, x=x, y=np.array(["low", "mid", "high"])[np.digitize(x, [-1, 1])])
    text = "m (float[n, 1] x) => (float[n, 3] y) { y = Gemm(x, w, b) }"
    save_text(tmp_path, text, w=[[-9.1, 0.1, 9.1]], b=[-9.1, 0.1, -9.1])
    cli("train m.onnx --data t.csv --target y --epochs 1 -o m.weft")
    assert json.loads(cli("eval m.weft --data t.csv --json"))["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("start", "classes", "expected"),
    [
        ("x = Identity(image)", 1000, "(pixel / 255 - [0.485,0.456,0.406])"),
        ("d = Sub(image, half)  x = Div(d, quarter)", 1000, "; pixel / 255\n"),
        ("x = Div(image, white)", 1000, "; pixel\n"),
        ("x = Identity(image)", 7, "; pixel / 255\n"),
    ],
)
def test_scaling_follows_from_what_the_model_does(cli, tmp_path, start, classes, expected):
    write_pictures(tmp_path, {"a": (0, 99), "b": (150, 255)})
    text = f"""m (float[n, 3, 8, 8] image) => (float[n, {classes}] y) {{ {start}
        c = Conv(x, k)  p = GlobalAveragePool(c)  f = Flatten(p)  y = MatMul(f, w) }}"""
    weights = {"k": RANDOM(0).normal(size=(4, 3, 3, 3)), "w": RANDOM(1).normal(size=(4, classes))}
    save_text(tmp_path, text, half=0.5, quarter=0.25, white=255, **weights)
    cli("train m.onnx --data pictures --new-head --epochs 1 -o m.weft")
    assert expected in cli("inspect m.weft")


def test_tables_for_a_model_without_columns_must_agree(cli, tmp_path):
    save_text(tmp_path, "m (float[n, 2] x) => (float[n, 2] y) { y = Relu(x) }")
    write(tmp_path, "a.csv", area=[1], rooms=[2])
    write(tmp_path, "b.csv", rooms=[2], area=[1])
    assert "b.csv: its columns are 'rooms', 'area'" in cli(
        "run m.onnx a.csv b.csv -o p.csv", refused=True
    )
