"""Exported graphs pass ONNX's checker, and give weft's results in ONNX Runtime."""

import itertools

import numpy as np
import onnx
import pytest

from exports import group, session_of
from twins import TWINS

OPSETS = [11, 13, 17, 26]


def assert_all_agree(folder, results, tolerance=2e-5):
    distinct = {path.read_bytes(): path for path in sorted(folder.glob("*.onnx"))}
    assert distinct
    for path in distinct.values():
        onnx.checker.check_model(path, full_check=True)
        session = session_of(path)
        samples = (group(results, f"input{i}") for i in itertools.count())
        for i, inputs in enumerate(itertools.takewhile(bool, samples)):
            expected = group(results, f"output{i}")
            assert [output.name for output in session.get_outputs()] == list(expected)
            for name, actual in zip(expected, session.run(None, inputs), strict=True):
                where = f"'{name}' of {path.name} on sample {i}"
                np.testing.assert_allclose(
                    actual, expected[name], tolerance, tolerance, err_msg=where, strict=True
                )


@pytest.mark.parametrize("name", TWINS)
def test_vertex_at_two_shapes(weft, tmp_path, name):
    results = weft("onnx_export", "vertex", tmp_path, name, *OPSETS)
    assert group(results, "input0")["0"].shape != group(results, "input1")["0"].shape
    assert_all_agree(tmp_path, results)

    graph = onnx.load(tmp_path / "17.onnx").graph
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for key, weight in group(results, "weight").items():
        np.testing.assert_array_equal(stored[key], weight, strict=True)
    assert graph.input[0].type.tensor_type.shape.dim[0].dim_param == "batch"


@pytest.mark.parametrize("sizes", ["open", "fixed"])
@pytest.mark.parametrize("opset", [11, 22])
def test_every_kind_of_window(weft, tmp_path, sizes, opset):
    results = weft("onnx_export", "windows", tmp_path, sizes, opset)
    assert len(group(results, "output0")) > 500
    assert_all_agree(tmp_path, results)


@pytest.mark.parametrize("dtype", ["f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32"])
def test_ops_of_a_users_vertex(weft, tmp_path, dtype):
    assert_all_agree(tmp_path, weft("onnx_export", "formulas", tmp_path, dtype, *OPSETS))


@pytest.mark.parametrize(
    ("name", "opset", "operators"),
    [
        ("dense", 17, "Gemm Tanh"),
        ("conv2d", 17, "Conv Relu"),
        ("conv2d_same", 17, "Conv"),
        ("batch_norm_images", 17, "BatchNormalization Relu"),
        ("batch_norm_rows", 11, "BatchNormalization"),
        ("layer_norm_images", 17, "Transpose LayerNormalization Transpose"),
        ("max_pool2d", 17, "MaxPool"),
        ("flatten", 17, "Flatten"),
        ("dropout", 17, "Identity"),
        ("upsample_linear", 17, "Resize"),
        ("pad_reflect", 17, "Pad"),
        ("prelu", 17, "Unsqueeze PRelu"),
        ("Gelu", 17, "Div Erf Add Mul Mul"),
        ("Gelu", 20, "Gelu"),
        ("HardSwish", 17, "HardSwish"),
        ("Relu6", 17, "Clip"),
        *[(name, 17, name) for name in ["LeakyRelu", "Elu", "Selu", "Softsign", "Softmax"]],
    ],
)
def test_a_layer_is_the_usual_operator(weft, tmp_path, name, opset, operators):
    weft("onnx_export", "vertex", tmp_path, name, opset)
    types = [node.op_type for node in onnx.load(tmp_path / f"{opset}.onnx").graph.node]
    assert [each for each in types if each != "Constant"] == operators.split()


@pytest.mark.parametrize(
    ("name", "operators"),
    [("lstm_masked", ["LSTM", "LSTM"]), ("lstm_peepholes", ["LSTM"]), ("gru_masked", ["GRU"])],
)
def test_a_recurrent_layer_is_one_node(weft, tmp_path, name, operators):
    weft("onnx_export", "vertex", tmp_path, name, 17)
    types = [node.op_type for node in onnx.load(tmp_path / "17.onnx").graph.node]
    assert [each for each in types if each in {"LSTM", "GRU", "Scan"}] == operators


def test_the_ir_version_is_the_lowest_that_knows_the_opset(weft, tmp_path):
    opsets = range(11, onnx.defs.onnx_opset_version() + 1)
    weft("onnx_export", "vertex", tmp_path, "dense", *opsets)
    for opset in opsets:
        lowest = min(ir for _, ir, newest, *_ in onnx.helper.VERSION_TABLE if newest >= opset)
        assert onnx.load(tmp_path / f"{opset}.onnx").ir_version == lowest
