"""Real models against ONNX Runtime and PyTorch. `tools/dev models` runs this; CI does not."""

import os
import re
import subprocess

import numpy as np
import onnx
import pytest
import torch
from safetensors.numpy import load_file

import zoo
from exports import group, session_of

TOLERANCE = 1e-4


def error(actual, expected):
    """The largest difference, as a share of the largest expected value."""
    assert actual.shape == expected.shape
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def worst(errors):
    return float(np.max(list(errors)))  # Unlike Python's, this keeps a NaN.


def compare(weft, folder, record, path, samples):
    session = session_of(path)
    name = session.get_outputs()[0].name
    expected = [session.run([name], sample)[0] for sample in samples]
    if len(expected[0]) > 1:
        variation = error(expected[0][0], expected[0][1])
        record("inputs change the output by", f"{variation:.1e}")
        assert variation > 100 * TOLERANCE

    arrays = {f"input{i} {key}": x for i, each in enumerate(samples) for key, x in each.items()}
    results = weft("onnx_models", "run", path, **arrays)
    imported = worst(error(group(results, f"output{i}")[name], y) for i, y in enumerate(expected))
    record("imported", f"{imported:.1e}")

    errors = [imported]
    # Its own opset keeps the nodes. The second way writes each from weft's ops.
    for route, opset in [("nodes", 0), ("ops", 18)]:
        weft("onnx_models", "again", folder, opset, route, path)
        assert not [file.read_text() for file in folder.glob("0.??port")]
        onnx.checker.check_model(folder / "0.onnx", full_check=True)
        session = session_of(folder / "0.onnx")
        (folder / "0.onnx").unlink()
        pairs = zip(samples, expected, strict=True)
        errors.append(worst(error(session.run([name], x)[0], y) for x, y in pairs))
        record(f"exported from {route}", f"{errors[-1]:.1e}")
    assert worst(errors) <= TOLERANCE


@pytest.mark.parametrize("exporter", zoo.EXPORTERS)
@pytest.mark.parametrize("name", zoo.SOURCES)
def test_model(weft, tmp_path, record_property, name, exporter):
    samples = zoo.SOURCES[name].inputs.samples()
    compare(weft, tmp_path, record_property, zoo.exported(name, exporter), samples)


@pytest.mark.parametrize("exporter", zoo.EXPORTERS)
def test_model_with_fixed_sizes(weft, tmp_path, record_property, exporter):
    image = zoo.Pictures().samples()[0]["image"][:1]
    path = zoo.exported("timm_resnet18", exporter, baked=True)
    compare(weft, tmp_path, record_property, path, [{"image": image}])


def test_published_minilm(weft, tmp_path, record_property):
    compare(weft, tmp_path, record_property, zoo.published_minilm(), zoo.MINILM_INPUTS.samples())


def compare_gradients(weft, record, path, model, output, inputs, statistics="held"):
    """Exporters rename and transpose weights, so each is found by its values."""
    upstream = np.random.default_rng(1).standard_normal(output.shape, np.float32)
    output.backward(torch.from_numpy(upstream).to(output.dtype))
    gradients = weft("onnx_models", "gradients", path, statistics, upstream=upstream, **inputs)
    stored = {x.name: onnx.numpy_helper.to_array(x) for x in onnx.load(path).graph.initializer}
    trained = {name: x for name, x in model.named_parameters() if x.grad is not None}
    assert len(gradients) == len(trained)

    # A key's bias has no gradient but for rounding, so nothing is measured against less than this.
    floor = 1e-3 * float(np.median([x.grad.abs().max() for x in trained.values()]))
    errors = []
    for name, gradient in gradients.items():
        (expected,) = [
            turn(x.grad.numpy())
            for x in trained.values()
            for turn in [np.asarray, np.transpose][: x.ndim]
            if np.array_equal(turn(x.detach().numpy()), stored[name])
        ]
        errors.append(np.abs(gradient - expected).max() / max(np.abs(expected).max(), floor))
    record("parameters", len(errors))
    record("worst gradient", f"{worst(errors):.1e}")
    assert worst(errors) <= 1e-3


@pytest.mark.parametrize("statistics", ["held", "batch"])
def test_gradients_of_resnet18(weft, record_property, statistics):
    path = zoo.exported("timm_resnet18", "torchscript", folded=False)
    model = zoo.SOURCES["timm_resnet18"].build().double().train(statistics == "batch")
    inputs = zoo.Pictures(64).samples()[0]
    output = model(torch.from_numpy(inputs["image"]).double())
    compare_gradients(weft, record_property, path, model, output, inputs, statistics)


def test_gradients_of_minilm(weft, record_property):
    from transformers import AutoModel

    model = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2").double().eval()
    inputs = zoo.MINILM_INPUTS.samples()[0]
    output = model(**{name: torch.from_numpy(x) for name, x in inputs.items()}).last_hidden_state
    compare_gradients(weft, record_property, zoo.published_minilm(), model, output, inputs)


def test_published_safetensors(weft, tmp_path, record_property):
    path = zoo.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    numbers = weft("safetensors", path, tmp_path / "again")
    expected, again = load_file(path), load_file(tmp_path / "again")
    record_property("tensors", len(expected))
    assert numbers.keys() == again.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_array_equal(numbers[name], array)
        np.testing.assert_array_equal(again[name], array, strict=True)


def test_fine_tuning_example(tmp_path, record_property):
    data, tuned = os.environ["WEFT_FASHION_MNIST"], tmp_path / "fashion.onnx"
    pretrained = zoo.exported("timm_resnet18", "torchscript", folded=False)
    program = zoo.FOLDER.parent / "release" / "bin" / "onnx_fine_tuning"
    report = subprocess.check_output([program, pretrained, data, tuned], text=True)
    accuracy = float(re.search(r"accuracy\D*([\d.]+)", report)[1]) / 100
    record_property("accuracy", accuracy)

    onnx.checker.check_model(tuned, full_check=True)
    pictures, labels = zoo.fashion_test_set(data, 2000)
    scores = session_of(tuned).run(None, {"picture": pictures})[0]
    in_runtime = float(np.mean(scores.argmax(1) == labels))
    record_property("in ONNX Runtime", in_runtime)
    assert in_runtime == pytest.approx(accuracy, abs=1e-3)
    assert accuracy > 0.85
