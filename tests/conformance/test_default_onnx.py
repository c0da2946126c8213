"""The command takes the valid ONNX that ONNX Runtime takes, and describes what it cannot."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

X = np.random.default_rng(0).normal(size=(2, 3, 4, 4)).astype("f4")


def save(tmp_path, text):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17, "odd": 1]>' + text)
    onnx.save(model, tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("text", "arrays"),
    [
        (
            "m (float[2, 3, 4, 4] x, float gain) => (float[] y) <float gain = {2}>"
            "{ y = Mul(x, gain) }",
            {"x": X, "gain": np.array(10, "f4")},
        ),
        ("m (float[] x) => (float[] y) { y = Softmax(x) }", {"x": X}),
        ("m (float[n, n] x) => (float[] y) { y = Transpose(x) }", {"x": X[0, :, 0]}),
        (
            "m (float[2, 3, 4, 4] x, int64[n] axes) => (float[] y) { y = ReduceSum(x, axes) }",
            {"x": X, "axes": np.array([1, 3])},
        ),
        (
            """m (float[n, c, h, w] x) => (float[] y)
            <float[3] s = {1.1, 2.3, 3.7}, float[3] v = {0.3, 1.1, 2.1},
             float[3] m = {0.1, 0.2, 0.7}, float[3] b = {0.4, 0.2, 0.9},
             float[1, 3, 1, 1] k = {0.3, -0.7, 1.9}>
            { z = BatchNormalization(x, s, b, m, v)  t = Tanh(k)  y = Conv(z, t) }""",
            {"x": X},
        ),
    ],
)
def test_the_results_are_onnx_runtimes(cli, tmp_path, text, arrays):
    save(tmp_path, text)
    np.savez(tmp_path / "in.npz", **arrays)
    cli("run m.onnx in.npz -o y.npy")
    expected = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, arrays)[0]
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, rtol=1e-5, atol=1e-6)


def test_an_optional_input_survives_converting_and_a_stray_array_is_refused(cli, tmp_path):
    save(
        tmp_path,
        "m (float[1] x, float gain) => (float[1] y) <float gain = {2}> { y = Mul(x, gain) }",
    )
    cli("convert m.onnx again.onnx")
    session, x = onnxruntime.InferenceSession(tmp_path / "again.onnx"), np.ones(1, "f4")
    assert session.run(None, {"x": x})[0] == 2
    assert session.run(None, {"x": x, "gain": np.array(10, "f4")})[0] == 10
    np.savez(tmp_path / "in.npz", x=x, gian=x)
    assert "'gian' matches nothing" in cli("run m.onnx in.npz", refused=True)


def test_a_blocked_model_is_still_described(cli, tmp_path):
    save(tmp_path, "m (float[n] x) => (float[n] y) { a = odd.Op(x)  b = odd.Op(a)  y = Relu(b) }")
    assert "(2 such nodes)" in cli("inspect m.onnx")
    assert json.loads(cli("inspect m.onnx --json"))["operators"] == {"Relu": 1, "odd.Op": 2}


def test_a_huge_constant_is_described_but_not_computed(cli, tmp_path):
    save(
        tmp_path,
        """m (float[1] x) => (float[] y) <int64[2] sides = {2500000, 2500000}>
        { c = ConstantOfShape(sides)  e = Exp(c)  y = Add(e, x) }""",
    )
    assert "2500000" in cli("inspect m.onnx")
    cli("convert m.onnx m.weft")
    cli("convert m.weft again.onnx")
    assert "--max-memory is 64.0 MiB" in cli("bench m.weft --max-memory 64M", refused=True)


class TiedDecoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.positions = torch.nn.Embedding(11, 4), torch.nn.Embedding(20, 4)

    def forward(self, ids):
        states = self.tokens(ids) + self.positions(ids.cumsum(1))
        return torch.nn.functional.linear(states, self.tokens.weight)


def test_a_tied_decoder_has_one_table_and_can_be_timed(cli, tmp_path):
    ids, shapes = torch.ones(2, 5, dtype=torch.long), [{0: "batch", 1: "steps"}]
    torch.onnx.export(TiedDecoder().eval(), (ids,), tmp_path / "m.onnx", dynamic_shapes=shapes)
    assert json.loads(cli("inspect m.onnx --json"))["parameters"] == 11 * 4 + 20 * 4
    assert "[1,16]" in cli("bench m.onnx --seconds 0.01")
