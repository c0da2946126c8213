"""Deeplearning4j's models give the expected results as loaded, as .weft, and in ONNX Runtime."""

import json
import os
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import dl4j_graph_cases  # noqa: F401  (It adds to CASES.)
from dl4j_files import Draft, layer, loss, read_array, row, sequence
from dl4j_layer_cases import CASES


def assert_all_forms_give(cli, folder, inputs, expected):
    """The model is model.zip. Returns what `weft inspect` says of it."""
    facts = json.loads(cli("inspect model.zip --json"))
    names = [output["name"] for output in facts["outputs"]]
    np.savez(folder / "inputs.npz", **inputs)
    cli("convert model.zip model.weft")
    cli("convert model.zip model.onnx")
    results = {
        "onnxruntime": onnxruntime.InferenceSession(folder / "model.onnx").run(names, inputs)
    }
    for model in ("model.zip", "model.weft"):
        cli(f"run {model} inputs.npz -o outputs.npz")
        with np.load(folder / "outputs.npz") as outputs:
            results[model] = [outputs[name] for name in names]
    for form, arrays in results.items():
        for actual, wanted in zip(arrays, expected, strict=True):
            assert actual.shape == wanted.shape, form
            np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=1e-4, err_msg=form)
    return facts


@pytest.mark.parametrize("name", CASES)
def test_written_model_agrees_with_pytorch_and_trains(cli, tmp_path, name):
    draft = Draft()
    configuration, expected = CASES[name](draft)
    draft.save(tmp_path / "model.zip", configuration)
    inputs = {key: tensor.numpy() for key, tensor in draft.inputs.items()}
    expected = [y.numpy() for y in (expected if isinstance(expected, tuple) else [expected])]
    facts = assert_all_forms_give(cli, tmp_path, inputs, expected)

    if facts["trained_parameters"] > 0 and len(expected[0]) == len(next(iter(inputs.values()))):
        labels = {facts["outputs"][0]["name"]: expected[0] * 0.9 + 0.01}
        np.savez(tmp_path / "examples.npz", **inputs, **labels)
        cli("train model.zip --data examples.npz --loss mse --epochs 1 -o trained.weft")
        assert (tmp_path / "trained.weft").read_bytes() != (tmp_path / "model.weft").read_bytes()


@pytest.mark.skipif(
    not Path(os.environ.get("WEFT_DL4J_MODELS", ""), "100b4").is_dir(),
    reason="WEFT_DL4J_MODELS names no folder of Deeplearning4j's files",
)
@pytest.mark.parametrize(
    "name", ["SyntheticBidirectionalRNNGraph", "SyntheticCNN", "GravesLSTMCharModelingExample"]
)
def test_real_model_gives_its_stored_output(cli, tmp_path, name):
    folder = Path(os.environ["WEFT_DL4J_MODELS"], "100b4").resolve()
    (tmp_path / "model.zip").symlink_to(folder / f"{name}_100b4.bin")
    given, stored = (read_array(folder / f"{name}_{end}_100b4.bin") for end in ("Input", "Output"))
    assert_all_forms_give(cli, tmp_path, {"input": given}, [stored])


@pytest.mark.parametrize("labels", ["one-hot", "numbers"])
def test_sequence_classifier_learns_with_its_own_loss_and_layout(cli, tmp_path, labels):
    draft = Draft()
    draft(3, 4)
    last = layer("RnnOutputLayer", 3, 3, "Softmax", lossFn=loss("MCXENT"))
    draft.save(tmp_path / "model.zip", sequence(last))
    x = draft.draw(200, 3, 5).numpy()
    y = x == x.max(1, keepdims=True)
    np.savez(
        tmp_path / "d.npz", x=x, y=y.astype(np.float32) if labels == "one-hot" else y.argmax(1)
    )

    cli("train model.zip --data d.npz --rate 0.2 --epochs 20 -o tuned.onnx")
    scores = onnxruntime.InferenceSession(tmp_path / "tuned.onnx").run(None, {"input": x})[0]
    accuracy = np.mean(scores.argmax(1) == x.argmax(1))
    assert accuracy > 0.95
    measured = json.loads(cli("eval tuned.onnx --data d.npz --json"))
    assert measured["accuracy"] == pytest.approx(accuracy)
    cli("bench model.zip --train --seconds 0.01")


def test_table_reaches_the_normalizer_unscaled(cli, tmp_path):
    draft = Draft()
    draft(2)
    draft.normalizer("STANDARDIZE", b"\1", *map(row, ([5000], [100], [300], [10])))
    draft.save(tmp_path / "model.zip", sequence(layer("OutputLayer", 1, 1, lossFn=loss("MSE"))))
    x = np.linspace(4800, 5200, 64)
    rows = np.stack([x, 300.5 - (x - 5000) / 10], 1)
    np.savetxt(tmp_path / "d.csv", rows, delimiter=",", header="x,y", comments="")

    cli("train model.zip --data d.csv --target y --rate 0.1 --epochs 100 -o tuned.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "tuned.onnx")
    predicted = session.run(None, {"input": rows[:, :1].astype(np.float32)})[0]
    np.testing.assert_allclose(predicted, rows[:, 1:], atol=0.1)
