"""The library, the command line and ONNX Runtime agree on models that the command line trained.

ONNX Runtime's inputs are made here, from nothing but the metadata in the exported file.
"""

import io
import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from PIL import Image


class Exported:
    def __init__(self, path):
        self.session = onnxruntime.InferenceSession(path)

    def stored(self, key):
        return json.loads(self.session.get_modelmeta().custom_metadata_map[f"weft.{key}"])

    def run(self, inputs):
        name = self.session.get_inputs()[0].name
        return self.session.run(None, {name: np.asarray(inputs, np.float32)})[0]


def houses(count, seed):
    random = np.random.default_rng(seed)
    area = random.uniform(30, 200, count).round(1)
    roof = random.choice(["flat", "tiled", "thatched"], count)
    price = 3000 * area + 90000 * (roof == "tiled")
    return pd.DataFrame({"area": area, "roof": roof, "price": price})


def features(table, columns):
    parts = []
    for column in columns:
        cells = table[column["name"]]
        if column.get("categories"):
            parts += [cells == category for category in column["categories"]]
        else:
            parts.append((cells - column["mean"]) / column["deviation"])
    return np.column_stack(parts)


def test_a_trained_table_model(cli, weft, tmp_path):
    houses(500, 0).to_csv(tmp_path / "sold.csv", index=False)
    offers = houses(20, 1)
    offers[["roof", "area"]].to_csv(tmp_path / "offers.csv", sep=";", decimal=",", index=False)
    cli("new --data sold.csv --target price -o new.weft")
    cli("train new.weft --data sold.csv -o prices.onnx --epochs 20")

    model = Exported(tmp_path / "prices.onnx")
    expected = model.run(features(offers, model.stored("table")["columns"]))
    np.testing.assert_allclose(expected[:, 0], offers["price"], atol=15000)
    printed = pd.read_csv(io.StringIO(cli("run prices.onnx offers.csv --format csv")))
    np.testing.assert_allclose(printed["price"], expected[:, 0], rtol=1e-5)
    library = weft("command_line", tmp_path / "prices.onnx", tmp_path / "offers.csv")
    np.testing.assert_allclose(library["outputs"], expected, rtol=1e-5)


def prepare(path, image):
    """For a picture that is twice as wide as high."""
    side, size = image["shorter_side"], image["height"]
    picture = np.asarray(Image.open(path).resize((2 * side, side), Image.Resampling.BILINEAR))
    top, left = (side - size) // 2, (2 * side - size) // 2
    pixels = picture[top : top + size, left : left + size] * image["scale"]
    return ((pixels - image["mean"]) / image["deviation"]).transpose(2, 0, 1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_fine_tuned_picture_model(cli, weft, tmp_path):
    torch.manual_seed(0)
    nn = torch.nn
    body = [nn.Conv2d(3, 8, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    network = nn.Sequential(*body, nn.Linear(8, 10), nn.Softmax(1))
    torch.onnx.export(network, (torch.zeros(1, 3, 14, 14),), tmp_path / "in.onnx", dynamo=False)
    random = np.random.default_rng(0)
    for channel, colour in enumerate(["red", "green", "blue"]):
        (tmp_path / "photos" / colour).mkdir(parents=True)
        for number in range(8):
            pixels = random.integers(0, 128, (20, 40, 3), np.uint8)
            pixels[..., channel] += 100
            Image.fromarray(pixels).save(tmp_path / "photos" / colour / f"{number}.png")
    cli("train in.onnx --data photos -o out.onnx --preprocess imagenet --epochs 30 --batch 8")

    printed = pd.read_csv(io.StringIO(cli("run out.onnx photos --format csv")))
    model = Exported(tmp_path / "out.onnx")
    image = model.stored("image")
    expected = model.run([prepare(tmp_path / file, image) for file in printed["file"]])
    names = np.array(model.stored("class_names"))[expected.argmax(1)]
    assert list(printed["class"]) == list(names) == [f.split("/")[1] for f in printed["file"]]
    np.testing.assert_allclose(printed["probability"], expected.max(1), atol=1e-5)
    library = weft("command_line", tmp_path / "out.onnx", tmp_path / "photos")
    np.testing.assert_allclose(library["outputs"], expected, atol=1e-5)
