"""Real models that change as they go, against ONNX Runtime."""

import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

import changing_zoo as models
import zoo
from exports import group, session_of

sys.path.append(str(Path(__file__).resolve().parents[3] / "bench" / "networks"))
import decoders


def error(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    return float(np.abs(actual - expected).max() / np.abs(expected).max()) if actual.size else 0


def compare(weft, folder, record, path, samples, tolerance=1e-4):
    """As imported, and as exported again."""
    session = session_of(path)
    names = [output.name for output in session.get_outputs()]
    expected = [session.run(names, sample) for sample in samples]
    assert any(outputs[0].size for outputs in expected)
    arrays = {f"input{i} {key}": x for i, each in enumerate(samples) for key, x in each.items()}
    results = weft("onnx_models", "run", path, **arrays)
    weft("onnx_models", "again", folder, 0, "nodes", path)
    assert not [file.read_text() for file in folder.glob("0.??port")]
    again = session_of(folder / "0.onnx")
    (folder / "0.onnx").unlink()
    ways = {
        "imported": [[group(results, f"output{i}")[n] for n in names] for i in range(len(samples))],
        "exported": [again.run(names, sample) for sample in samples],
    }
    for way, found in ways.items():
        runs = zip(found, expected, strict=True)
        worst = np.max([error(*pair) for run in runs for pair in zip(*run, strict=True)])
        record(way, f"{worst:.1e}")
        assert worst <= tolerance


CASES = {
    "silero": (models.silero, models.silero_samples),
    "ssdlite": (models.ssdlite, models.picture_samples),
    "faster_rcnn": (models.faster_rcnn, models.picture_samples),
    "optimised_bert": (models.optimised_bert, zoo.MINILM_INPUTS.samples),
}


@pytest.mark.parametrize("name", CASES)
def test_changing_model(weft, tmp_path, record_property, name):
    path, samples = CASES[name]
    compare(weft, tmp_path, record_property, path(), samples())


def test_piper(weft, tmp_path, record_property):
    """A thousandth of the peak is 60 dB below it."""
    compare(weft, tmp_path, record_property, models.piper(), models.piper_samples(), 1e-3)


def test_kokoro(weft, tmp_path, record_property):
    """It feeds its vocoder the phases of a spectrum, which jump by pi at the least difference. So
    the spectrum is compared, and then the sound that both make of the same spectrum."""
    model = onnx.load(models.kokoro())
    (transform,) = (node for node in model.graph.node if node.op_type == "STFT")
    name = transform.output[0]
    port = helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, "frames", 11, 2])
    sound = model.graph.output.pop()
    model.graph.output.append(port)
    onnx.save(model, path := tmp_path / "part.onnx")
    samples = models.kokoro_samples()
    # The sines' phases reach several thousand, where one step of an f32 is 5e-4.
    compare(weft, tmp_path, record_property, path, samples, 1e-2)

    session = session_of(path)
    samples = [sample | {name: session.run(None, sample)[0]} for sample in samples]
    model.graph.node.remove(transform)
    model.graph.input.append(model.graph.output.pop())
    model.graph.output.append(sound)
    onnx.save(model, path)
    compare(weft, tmp_path, record_property, path, samples, 1e-3)
    path.unlink()


DECODERS = {
    "built": models.built_decoder,
    "smollm2": lambda: models.kept("smollm2_past", lambda path: decoders.export("smollm2", path)),
    "distilgpt2_dynamo": lambda: models.kept(
        "distilgpt2_past_dynamo", lambda path: decoders.export("distilgpt2", path, dynamo=True)
    ),
}


@pytest.mark.parametrize("name", DECODERS)
def test_decoder(weft, record_property, name):
    """A Runner takes a prompt and then single tokens. ONNX Runtime takes them all at once."""
    path = DECODERS[name]()
    session = session_of(path)
    tokens = np.random.default_rng(0).integers(1000, 20000, (1, 75))
    given = {"input_ids": tokens, "attention_mask": tokens**0, "position_ids": np.arange(75)[None]}
    feed = {
        port.name: given[port.name]
        if port.name in given
        else np.zeros((1, port.shape[1], 0, 64), "f4")
        for port in session.get_inputs()
    }
    expected = session.run(["logits"], feed)[0]
    results = weft("onnx_models", "decode", path, prompt=tokens[:, :5], tokens=tokens[0, 5:])
    found = np.concatenate([results[str(step)] for step in range(71)], 1)
    record_property("stepped", f"{error(found, expected):.1e}")
    assert error(found, expected) <= 1e-4
