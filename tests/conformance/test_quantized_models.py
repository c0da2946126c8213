"""Whole models: those that ONNX Runtime's tools quantise, and those that weft does."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from torch import nn

from quantized_files import (
    Pictures,
    Tokens,
    error_of,
    export,
    floats,
    node_model,
    plan_of,
    reference,
    result_of,
    steps,
)

pytestmark = pytest.mark.filterwarnings("ignore")
SIGNED, UNSIGNED = QuantType.QInt8, QuantType.QUInt8

#: Now and then a value lies so close to the middle between two steps that f32 rounds it the other
#: way, which later layers spread. That is far less than what quantising itself changes.
FLIPS = 0.01


class OneBatch:
    def __init__(self, feed):
        self.feeds = iter([feed])

    def get_next(self):
        return next(self.feeds, None)


def quantized(folder, module_type, form, activations=UNSIGNED, weights=SIGNED, per_channel=True):
    feed = export(module_type, folder / "floats.onnx")
    paths = folder / "floats.onnx", folder / "model.onnx"
    # ONNX Runtime's own integer kernels saturate on some CPUs, unless signed weights have 7 bits.
    options = {"per_channel": per_channel, "weight_type": weights}
    options["reduce_range"] = form != QuantFormat.QDQ and weights == SIGNED
    if form is None:
        quantization.quantize_dynamic(*paths, **options)
    else:
        quantization.quantize_static(
            *paths, OneBatch(feed), form, activation_type=activations, **options
        )
    return feed


@pytest.mark.parametrize("module_type", [Pictures, Tokens])
@pytest.mark.parametrize(
    ("form", "activations", "weights", "per_channel"),
    [
        (QuantFormat.QDQ, UNSIGNED, SIGNED, True),
        (QuantFormat.QDQ, SIGNED, SIGNED, False),
        (QuantFormat.QDQ, UNSIGNED, UNSIGNED, True),
        (QuantFormat.QOperator, UNSIGNED, SIGNED, True),
        (QuantFormat.QOperator, SIGNED, SIGNED, True),
        (QuantFormat.QOperator, UNSIGNED, UNSIGNED, False),
        (None, UNSIGNED, SIGNED, True),
        (None, UNSIGNED, UNSIGNED, False),
    ],
)
def test_each_form_runs_in_integers_and_exports(
    cli, tmp_path, monkeypatch, module_type, form, activations, weights, per_channel
):
    feed = quantized(tmp_path, module_type, form, activations, weights, per_channel)
    expected = reference(tmp_path / "model.onnx", feed)
    cli("convert model.onnx model.weft")
    cli("convert model.weft again.onnx")
    onnx.checker.check_model(tmp_path / "again.onnx")
    assert error_of(reference(tmp_path / "again.onnx", feed), expected) < FLIPS
    found = result_of(cli, tmp_path, "model.weft", feed, "--kernels own")
    assert error_of(found, expected) < FLIPS
    assert (
        error_of(result_of(cli, tmp_path, "model.weft", feed, "--kernels onednn"), expected) < FLIPS
    )

    ops = [op.split("+")[0] for op, _ in plan_of(cli, "model.weft", feed)]
    assert "convolution" not in ops
    assert ops.count("matmul") <= 2 * (module_type is Tokens)
    assert "integer_product" in ops
    if module_type is Pictures and form is not None:
        assert ops.count("quantize") == 1
        assert ops.count("dequantize") == 1
        monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
        np.testing.assert_array_equal(
            result_of(cli, tmp_path, "model.weft", feed, "--kernels own"), found
        )


def test_onednn_runs_the_integer_layers_if_asked_to(cli, tmp_path):
    feed = quantized(tmp_path, Pictures, QuantFormat.QOperator)
    plan = plan_of(cli, "model.onnx", feed, "--kernels onednn")
    kernels = [kernel for op, kernel in plan if op.startswith("integer_")]
    assert sum(not kernel.startswith("weft:") for kernel in kernels) >= 7


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator, None])
@pytest.mark.parametrize("module_type", [Pictures, Tokens])
def test_a_new_head_learns_on_a_quantised_body(cli, tmp_path, module_type, form):
    quantized(tmp_path, module_type, form)
    x = export(module_type, tmp_path / "floats.onnx", rows=32)["x"]
    np.savez(tmp_path / "data.npz", x=x, labels=np.arange(32) % 2)
    cli(
        "train model.onnx --data data.npz --new-head --head-only --epochs 400 --rate 0.1"
        " -o tuned.weft"
    )
    assert (
        result_of(cli, tmp_path, "tuned.weft", {"x": x}).argmax(1) == np.arange(32) % 2
    ).mean() > 0.9


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(50, 16)
        self.lstm = nn.LSTM(16, 24, bidirectional=True)

    def forward(self, tokens):
        return self.lstm(self.table(tokens))[0]


@pytest.mark.parametrize("per_channel", [False, True])
def test_a_quantised_lstm_runs_without_rounding_its_activations(cli, tmp_path, per_channel):
    feed = quantized(tmp_path, Recurrent, None, per_channel=per_channel)
    assert "DynamicQuantizeLSTM" in {
        node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node
    }
    expected = reference(tmp_path / "model.onnx", feed)
    assert error_of(result_of(cli, tmp_path, "model.onnx", feed), expected) < FLIPS


STORED = {
    "s": np.float32(0.02),
    "t": np.float32(0.05),
    "fine": np.float32(1 / 256),
    "z": np.uint8(120),
    "u0": np.uint8(0),
    "i0": np.int8(0),
    "w": steps("i1", 16, 48) // 2,
    "ws": abs(floats(48)) / 50 + 0.001,
    "wz": np.zeros(48, "i1"),
    "bias": floats(48),
    "whole": steps("i1", 48).astype("i4") * 20,
    "table": steps("u1", 9, 16),
    "vector": steps("u1", 16),
}
SEQUENCE, IMAGE = {"x": steps("u1", 2, 3, 16)}, {"x": steps("u1", 2, 5, 6, 4)}
EMBEDDING = "x,,table,table,,vector,vector,,s,t,,s,s,z,z,,u0,z"


@pytest.mark.parametrize(
    ("name", "feed", "order", "attributes"),
    [
        ("DynamicQuantizeMatMul", {"x": floats(2, 3, 16)}, "x,w,ws,wz,bias", {}),
        ("MatMulIntegerToFloat", SEQUENCE, "x,w,s,ws,z,wz,bias", {}),
        ("QAttention", SEQUENCE, "x,w,bias,s,s,,z,i0", {"num_heads": 2}),
        ("QEmbedLayerNormalization", {"x": np.int32([[1, 8, 0]])}, EMBEDDING, {}),
        ("QGemm", {"x": steps("u1", 16, 5)}, "x,s,z,w,ws,wz,whole", {"transA": 1, "alpha": 0.5}),
        ("QLinearAveragePool", IMAGE, "x,s,z,t,z", {"kernel_shape": [2, 2], "channels_last": 1}),
        ("QLinearGlobalAveragePool", IMAGE, "x,t,z,s,z", {"channels_last": 1}),
        ("QLinearSoftmax", IMAGE, "x,s,z,fine,u0", {"axis": 2, "opset": 11}),
        ("QLinearWhere", IMAGE | {"c": floats(4) > 0}, "c,x,s,z,x,t,u0,t,z", {}),
    ],
)
def test_an_operator_of_onnx_runtime(cli, tmp_path, name, feed, order, attributes):
    model = node_model(name, feed, STORED, order, **attributes)
    if name == "QEmbedLayerNormalization":
        model.graph.node[0].output.append("lengths")
    onnx.save(model, tmp_path / "model.onnx")
    found, expected = (
        result_of(cli, tmp_path, "model.onnx", feed),
        reference(tmp_path / "model.onnx", feed),
    )
    if expected.dtype == np.uint8:
        assert abs(found.astype(int) - expected).max() <= 1
    else:
        assert error_of(found, expected) < 1e-5


@pytest.mark.parametrize("module_type", [Pictures, Tokens])
@pytest.mark.parametrize(
    ("flags", "share", "tolerance"),
    # Without data, the five small convolutions stay in f32. They are a fifth of the weights.
    [("int8", 0.45, 0.05), ("int8 --data data.npz", 0.36, 0.05), ("int4", 0.45, 0.3)],
)
def test_what_weft_quantises_is_small_close_and_runs_in_onnx_runtime(
    cli, tmp_path, module_type, flags, share, tolerance
):
    np.savez(tmp_path / "data.npz", **export(module_type, tmp_path / "floats.onnx", rows=64))
    feed = export(module_type, tmp_path / "floats.onnx")
    cli(f"convert floats.onnx model.onnx --quantize {flags}")
    cli(f"convert floats.onnx model.weft --quantize {flags}")
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    sizes = [
        sum(tensor.ByteSize() for tensor in onnx.load(tmp_path / name).graph.initializer)
        for name in ("model.onnx", "floats.onnx")
    ]
    assert sizes[0] < share * sizes[1]
    found = result_of(cli, tmp_path, "model.weft", feed)
    assert error_of(found, reference(tmp_path / "floats.onnx", feed)) < tolerance
    assert error_of(found, reference(tmp_path / "model.onnx", feed)) < 2 * FLIPS
    assert error_of(result_of(cli, tmp_path, "model.onnx", feed), found) < 1e-6
