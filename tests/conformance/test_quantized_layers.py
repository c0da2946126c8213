"""Single quantised operators: integer sums to the bit, and weights of a few bits."""

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper

from quantized_files import (
    RANDOM,
    error_of,
    floats,
    graph_model,
    node_model,
    plan_of,
    reference,
    result_of,
    steps,
)

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=["ALL", "AVX512_CORE", "AVX2_VNNI", "AVX2", "SSE41"])
def _every_cpu(request, monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", request.param)


def run(cli, folder, model, feed, flags=""):
    onnx.save(model, folder / "model.onnx")
    return result_of(cli, folder, "model.onnx", feed, flags)


@pytest.mark.usefixtures("_every_cpu")
@pytest.mark.parametrize("kernels", ["own", "onednn"])
def test_extreme_products_do_not_saturate(cli, tmp_path, kernels):
    for left, dtype, right in [
        (127, "i1", 127),
        (255, "u1", -128),
        (255, "u1", 64),
        (-128, "i1", -65),
    ]:
        stored = {"one": np.float32(1), "w": np.full((64, 64), right, "i1")}
        for name, shape in [("MatMul", (32, 64)), ("Conv", (1, 64, 8, 8))]:
            stored["w"] = stored["w"].reshape(64, 64, *[1] * (len(shape) - 2))
            nodes = [
                helper.make_node("DequantizeLinear", ["x", "one"], ["a"]),
                helper.make_node("DequantizeLinear", ["w", "one"], ["b"]),
                helper.make_node(name, ["a", "b"], ["y"]),
            ]
            feed = {"x": np.full(shape, left, dtype)}
            found = run(
                cli, tmp_path, graph_model(nodes, feed, stored), feed, f"--kernels {kernels}"
            )
            np.testing.assert_array_equal(found, np.full(shape, 64 * left * right))


@pytest.mark.usefixtures("_every_cpu")
def test_integer_products_are_exact_past_what_f32_holds(cli, tmp_path):
    for rows, depth, columns in [(1, 7, 1), (3, 4099, 17), (13, 64, 130), (50, 33, 300)]:
        a, b = steps("u1", rows, depth), steps("u1", depth, columns)
        a[0], b[:, 0] = 255, 255
        stored = {"b": b, "za": np.uint8(3), "zb": steps("u1", columns) // 8}
        model = node_model("MatMulInteger", {"a": a}, stored, "a,b,za,zb")
        expected = (a.astype("i8") - 3) @ (b.astype("i8") - stored["zb"])
        np.testing.assert_array_equal(run(cli, tmp_path, model, {"a": a}), expected)


#: The input, the weight, and the stride, padding and dilation of all axes.
CONVOLUTIONS = [
    ((2, 3, 11, 13), (20, 3, 7, 7), 2, 3, 1),
    ((1, 70, 6, 5), (65, 70, 1, 1), 1, 0, 1),
    ((1, 64, 7, 7), (16, 64, 1, 1), 2, 1, 1),
    ((3, 8, 19, 21), (10, 8, 3, 3), 1, 1, 1),
    ((2, 6, 12, 13), (70, 6, 5, 2), 2, 2, 1),
    ((2, 4, 9, 8), (5, 4, 3, 1), 1, 1, 2),
    ((2, 12, 9, 8), (18, 4, 3, 2), 1, 2, 2),
    ((2, 37, 9, 30), (37, 1, 3, 3), 1, 1, 1),
    ((1, 80, 14, 28), (80, 1, 3, 3), 2, 1, 1),
    ((1, 20, 12, 9), (20, 1, 5, 5), 1, 5, 2),
    ((1, 6, 8, 8), (12, 1, 3, 3), 1, 1, 1),
    ((2, 16, 40), (16, 1, 9), 3, 4, 1),
    ((2, 5, 17), (7, 5, 3), 1, 1, 1),
    ((1, 4, 5, 6, 7), (9, 4, 3, 1, 2), 1, 1, 1),
    ((2, 4, 3, 6, 7), (9, 4, 1, 3, 3), 1, 1, 1),
]


@pytest.mark.usefixtures("_every_cpu")
@pytest.mark.parametrize(("dtype", "weight_zero"), [("u1", 9), ("i1", 0)])
def test_integer_convolutions_are_exact(cli, tmp_path, dtype, weight_zero):
    for shape, filters, stride, padding, dilation in CONVOLUTIONS:
        x, w, axes = steps(dtype, *shape), steps(dtype, *filters), len(shape) - 2
        groups = shape[1] // filters[1]
        stored = {"w": w, "zx": np.array(5, dtype), "zw": np.array(weight_zero, dtype)}
        window = {
            "strides": [stride] * axes,
            "pads": [padding] * 2 * axes,
            "dilations": [dilation] * axes,
        }
        model = node_model("ConvInteger", {"x": x}, stored, "x,w,zx,zw", group=groups, **window)
        convolve = getattr(torch, f"conv{axes}d")
        centred = torch.tensor(x).double() - 5, torch.tensor(w).double() - weight_zero
        expected = convolve(*centred, None, stride, padding, dilation, groups)
        np.testing.assert_array_equal(run(cli, tmp_path, model, {"x": x}), expected, str(filters))


@pytest.mark.parametrize("cpu", ["AVX512_CORE", "AVX2"])
@pytest.mark.parametrize("share", [0.002, 0.015])
def test_rare_large_neighbours_do_not_saturate(cli, tmp_path, monkeypatch, cpu, share):
    """Two products with -128 fit into 16 bits while the bytes sum to 256 at most."""
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", cpu)
    for shape, filters, padding in [
        ((1, 64, 5, 9), (70, 64, 1, 1), 0),
        ((2, 44, 7, 9), (300, 44, 3, 3), 1),
        ((1, 6, 20, 20), (9, 6, 5, 3), 0),
        ((1, 9000, 1, 7), (20, 9000, 1, 1), 0),
    ]:
        pairs = RANDOM.integers(0, 129, (np.prod(shape) // 2, 2)).astype("u1")
        large = RANDOM.random(len(pairs)) < share
        pairs[large] = RANDOM.choice([[128, 128], [128, 129], [2, 255], [255, 255]], large.sum())
        x = np.moveaxis(pairs.reshape(shape[0], *shape[2:], shape[1]), -1, 1).copy()
        w = RANDOM.choice(np.array([-128, -128, 127, 5], "i1"), filters)
        stored = {"w": w, "zx": np.uint8(3)}
        model = node_model("ConvInteger", {"x": x}, stored, "x,w,zx", pads=[padding] * 4)
        centred = torch.tensor(x).double() - 3, torch.tensor(w).double()
        expected = torch.conv2d(*centred, padding=padding)
        np.testing.assert_array_equal(run(cli, tmp_path, model, {"x": x}), expected, str(filters))


@pytest.mark.parametrize("kernels", ["own", "onednn"])
def test_halves_round_to_even_before_an_odd_zero_point_is_added(cli, tmp_path, kernels):
    x = np.arange(8, dtype="u1").reshape(8, 1)
    stored = {"one": np.float32(1), "two": np.float32(2), "w": np.ones((1, 70), "i1")}
    stored |= {"u0": np.uint8(0), "i0": np.int8(0), "odd": np.uint8(1)}
    model = node_model("QLinearMatMul", {"x": x}, stored, "x,one,u0,w,one,i0,two,odd")
    found = run(cli, tmp_path, model, {"x": x}, f"--kernels {kernels}")
    np.testing.assert_array_equal(found.T, [[1, 1, 2, 3, 3, 3, 4, 5]] * 70)


def block_product(
    rows, depth, columns, bits=4, block=32, zeros=None, scattered=False, **attributes
):
    blocks = -(-depth // block)
    stored = {
        "w": steps("u1", columns, blocks, block * bits // 8),
        "scales": floats(columns * blocks) / 8,
        "bias": floats(columns),
    }
    if zeros == "packed":
        stored["zeros"] = steps("u1", columns * -(-blocks * bits // 8))
    elif zeros == "floats":
        stored["zeros"] = floats(columns * blocks) + 8
    feed = {"x": floats(rows, depth)}
    if scattered:
        stored["groups"] = RANDOM.permutation(np.arange(depth, dtype="i4") // block)
    order = f"x,w,scales,{'zeros' if zeros else ''},{'groups' if scattered else ''},bias"
    attributes |= {"K": depth, "N": columns, "bits": bits, "block_size": block}
    return node_model("MatMulNBits", feed, stored, order, **attributes), feed


def coded_product(depth, columns, block, quant_type):
    size = depth * columns
    stored = {"w": steps("u1", -(-size // 2)), "scales": abs(floats(-(-size // block)))}
    feed = {"x": floats(2, 3, depth)}
    attributes = {"K": depth, "N": columns, "block_size": block, "quant_type": quant_type}
    return node_model("MatMulBnb4", feed, stored, "x,w,scales", **attributes), feed


def nibbles(name, signed, *shape):
    values = RANDOM.integers(0, 16, shape) - 8 * signed
    return helper.make_tensor(
        name, TensorProto.INT4 if signed else TensorProto.UINT4, shape, values
    )


def dequantized_product(signed, depth, columns, scales, zeros=True, **attributes):
    stored = {"w": nibbles("w", signed, depth, columns), "scales": abs(floats(*scales)) + 0.1}
    if zeros:
        stored["zeros"] = nibbles("zeros", signed, *scales)
    nodes = [
        helper.make_node("DequantizeLinear", list(stored), ["b"], **attributes),
        helper.make_node("MatMul", ["x", "b"], ["y"]),
    ]
    feed = {"x": floats(2, 3, depth)}
    return graph_model(nodes, feed, stored), feed


def gathered_blocks(table, zeros=None, **attributes):
    stored = {"table": table, "scales": floats(11, 3)} | ({} if zeros is None else {"zeros": zeros})
    feed = {"x": np.array([[0, 10, -1], [3, 3, 1]])}
    order = "table,x,scales" + ("" if zeros is None else ",zeros")
    return node_model(
        "GatherBlockQuantized", feed, stored, order, block_size=16, **attributes
    ), feed


SMALL_WEIGHTS = {
    "one row": block_product(1, 96, 70),
    "many rows": block_product(19, 96, 70),
    "a short last block": block_product(2, 43, 5, block=16, zeros="packed"),
    "a short last block in many rows": block_product(9, 43, 5, block=128, zeros="packed"),
    "fractional zero points": block_product(3, 64, 33, zeros="floats"),
    "8 bits": block_product(1, 64, 33, bits=8, zeros="packed"),
    "2 bits": block_product(7, 64, 33, bits=2),
    "scattered blocks": block_product(3, 128, 33, scattered=True),
    "scattered blocks with zero points": block_product(3, 128, 33, zeros="floats", scattered=True),
    "FP4": coded_product(64, 20, 64, 0),
    "NF4 with a short last block": coded_product(43, 7, 16, 1),
    "signed blocks": dequantized_product(True, 64, 20, (2, 20), False, axis=0, block_size=32),
    "odd sizes": dequantized_product(False, 35, 7, (3, 7), axis=0, block_size=16),
    "by column": dequantized_product(True, 35, 7, (7,), axis=1),
    "blocks of columns": dequantized_product(False, 6, 32, (6, 2), axis=1, block_size=16),
    "a table of bytes": gathered_blocks(steps("u1", 11, 24)),
    "a table with zero points": gathered_blocks(steps("u1", 11, 24), steps("u1", 11, 2)),
    "a table of 8 bits": gathered_blocks(steps("u1", 11, 48), bits=8),
    "a signed table": gathered_blocks(
        nibbles("table", True, 11, 48), nibbles("zeros", True, 11, 3)
    ),
    "an unsigned table": gathered_blocks(nibbles("table", False, 11, 48)),
}


@pytest.mark.parametrize("name", SMALL_WEIGHTS)
def test_a_small_weight_runs_saves_and_exports(cli, tmp_path, monkeypatch, name):
    model, feed = SMALL_WEIGHTS[name]
    onnx.save(model, tmp_path / "model.onnx")
    expected = reference(tmp_path / "model.onnx", feed)
    cli("convert model.onnx model.weft")
    cli("convert model.weft again.onnx")
    onnx.checker.check_model(tmp_path / "again.onnx", full_check=True)
    assert error_of(reference(tmp_path / "again.onnx", feed), expected) < 1e-5
    assert error_of(result_of(cli, tmp_path, "again.onnx", feed), expected) < 1e-5
    for cpu in ("ALL", "AVX2", "SSE41"):
        monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", cpu)
        assert error_of(result_of(cli, tmp_path, "model.weft", feed), expected) < 1e-5


def test_scattered_blocks_take_their_packed_zero_points(cli, tmp_path):
    """ONNX Runtime 1.30 ignores them here, and uses 8."""
    model, feed = block_product(3, 128, 33, zeros="packed", scattered=True)
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
    fields, zeros = (
        np.stack([x % 16, x // 16], -1).reshape(33, -1).astype("f4")
        for x in (stored["w"], stored["zeros"])
    )
    blocks = stored["groups"]
    weight = (fields - zeros[:, blocks]) * stored["scales"].reshape(33, -1)[:, blocks]
    assert error_of(run(cli, tmp_path, model, feed), feed["x"] @ weight.T + stored["bias"]) < 1e-5


@pytest.mark.usefixtures("_every_cpu")
@pytest.mark.parametrize(("bits", "zeros"), [(4, None), (4, "packed"), (8, None)])
def test_accuracy_level_4_rounds_each_block_of_the_input(cli, tmp_path, bits, zeros):
    model, feed = block_product(7, 96, 70, bits, zeros=zeros, accuracy_level=4)
    feed["x"][6, 5] = np.nan
    found = run(cli, tmp_path, model, feed)
    assert plan_of(cli, "model.onnx", feed) == [("compact_product", "weft:block_gemm")]
    blocks = feed["x"].reshape(7, 3, 32)
    step = abs(blocks).max(2, keepdims=True) / 127
    (level,) = (each for each in model.graph.node[0].attribute if each.name == "accuracy_level")
    level.i = 0
    onnx.save(model, tmp_path / "exact.onnx")
    expected = reference(
        tmp_path / "exact.onnx", {"x": (np.round(blocks / step) * step).reshape(7, 96)}
    )
    assert error_of(found[:6], expected[:6]) < 1e-5
    assert np.isnan(found[6]).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("rows", [1, 9])
def test_weights_of_16_bits_stay_so(cli, tmp_path, dtype, rows):
    weight = torch.tensor(floats(301, 200)).to(dtype)
    kind = TensorProto.FLOAT16 if dtype == torch.float16 else TensorProto.BFLOAT16
    stored = helper.make_tensor(
        "w", kind, weight.shape, weight.view(torch.uint8).numpy().tobytes(), raw=True
    )
    nodes = [
        helper.make_node("Cast", ["w"], ["b"], to=TensorProto.FLOAT),
        helper.make_node("MatMul", ["x", "b"], ["y"]),
    ]
    feed = {"x": floats(rows, 301)}
    onnx.save(graph_model(nodes, feed, {"w": stored}), tmp_path / "model.onnx")
    cli("convert model.onnx model.weft")
    assert (tmp_path / "model.weft").stat().st_size < 2.1 * weight.numel()
    assert plan_of(cli, "model.weft", feed) == [("compact_product", "weft:compact_gemm")]
    expected = feed["x"] @ weight.float().numpy()
    assert error_of(result_of(cli, tmp_path, "model.weft", feed), expected) < 1e-6


@pytest.mark.parametrize("scale", [0, -0.5, np.inf, np.nan])
def test_a_wrong_scale_is_refused_by_name(cli, tmp_path, scale):
    stored = {"wrong": np.float32([1, scale]), "one": np.float32(1), "w": steps("i1", 2, 2)}
    stored |= {"u0": np.uint8(0), "i0": np.int8(0)}
    x, q = {"x": floats(2, 2)}, {"x": steps("u1", 2, 2)}
    dynamic = [
        helper.make_node("DynamicQuantizeLinear", ["x"], ["q", "s", "z"]),
        helper.make_node("Mul", ["s", "wrong"], ["y"]),
    ]
    for model in [
        node_model("QuantizeLinear", x, stored, "x,wrong"),
        node_model("DequantizeLinear", q, stored, "x,wrong"),
        node_model("QLinearMatMul", q, stored, "x,one,u0,w,wrong,i0,one,u0"),
        node_model("QGemm", q, stored, "x,one,u0,w,wrong,i0"),
        graph_model(dynamic, x, stored),
    ]:
        onnx.save(model, tmp_path / "model.onnx")
        message = cli("convert model.onnx model.weft", refused=True)
        assert "the scale 'wrong': a scale must be finite and above 0, but element 1 is" in message


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("w", steps("u1", 5, 2, 15), "'w' is u8[5,2,15], but [5,32] elements were expected"),
        ("scales", floats(9), "'scales' is f32[9], but [5,2] elements were expected"),
        ("scales", np.full(10, np.inf, "f4"), "the scale 'scales': a scale must be finite, but"),
        ("zeros", steps("u1", 10), "'zeros' is u8[10], but [5,1] elements were expected"),
    ],
)
def test_blocks_that_do_not_fit_are_refused_by_name(cli, tmp_path, name, array, message):
    model, _ = block_product(1, 64, 5, zeros="packed")
    (old,) = (each for each in model.graph.initializer if each.name == name)
    old.CopyFrom(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, tmp_path / "model.onnx")
    assert message in cli("convert model.onnx model.weft", refused=True)


def test_nibbles_of_the_wrong_length_are_refused_by_name(cli, tmp_path):
    model, _ = dequantized_product(True, 4, 4, (4,), axis=1)
    model.graph.initializer[0].int32_data.pop()
    onnx.save(model, tmp_path / "model.onnx")
    assert "initializer 'w': it holds 7" in cli("convert model.onnx model.weft", refused=True)
