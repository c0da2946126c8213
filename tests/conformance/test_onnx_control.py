"""Branches, loops, sequences and sizes from data, against ONNX Runtime and PyTorch."""

from typing import Optional

import numpy as np
import onnx
import pytest
import torch
from torch import Tensor, nn

from exports import group, session_of
from round_trip import check_round_trip

pytestmark = pytest.mark.filterwarnings("ignore")


class Scripted(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(4, 4), nn.Linear(4, 4)


class Branches(Scripted):
    def forward(self, x):
        if x.sum() > 0:
            y = self.first(x)
            y = y * y if y.mean() > 10 else y[y[:, 0] > y[:, 0].mean()].sum(0) + y
        else:
            y = self.second(x).tanh()
        return y


class Rows(Scripted):
    def forward(self, x):
        state = torch.zeros(4)
        rows = []
        for i in range(x.size(0)):
            state = (self.first(x[i]) + self.second(state)).tanh()
            rows.append(state)
        return torch.stack(rows, 1)


class UntilSmall(Scripted):
    def forward(self, x):
        while x.abs().max() > 0.1:
            x = x / 2
            for i in range(2):
                if x[i, 0] > 0:
                    x = x * 0.9
        return self.first(x)


class Ragged(Scripted):
    def forward(self, x):
        parts = []
        for i in range(x.size(0)):
            parts.append(x[: i + 1].t())
        return torch.cat(parts, 1)


class Growing(Scripted):
    def forward(self, x):
        for _ in range(x.size(0)):
            x = torch.cat([x, self.first(x.mean(0, keepdim=True))])
        return x


class Lists(Scripted):
    def forward(self, x):
        rows = [x[0]]
        for row in x.unbind(0):
            rows.append(row + rows[-1])
        rows.pop(1)
        return torch.stack(rows) * len(rows)


class Maybe(Scripted):
    def forward(self, x):
        best: Optional[Tensor] = None  # noqa: UP045 - TorchScript reads this form.
        if x.sum() > 0:
            best = self.first(x)
        if best is not None:
            x = x + best
        return x


class Selecting(Scripted):
    def forward(self, x):
        y = self.first(x)
        return self.second(y[y[:, 0] > y[:, 0].mean()]).sum(0) + y[x > 5].sum() + x


def scripted(module, folder):
    path = folder / "scripted.onnx"
    axes = {"x": {0: "rows"}}
    options = {"input_names": ["x"], "output_names": ["y"], "opset_version": 17, "dynamo": False}
    torch.onnx.export(
        torch.jit.script(module), torch.ones(3, 4), path, dynamic_axes=axes, **options
    )
    return path


def rows(count, shift):
    return np.random.default_rng(count).normal(shift, 1, (count, 4)).astype("f4")


@pytest.mark.parametrize("kind", Scripted.__subclasses__())
def test_scripted_pytorch(weft, tmp_path, kind):
    torch.manual_seed(0)
    model = onnx.load(scripted(kind(), tmp_path))
    check_round_trip(weft, tmp_path, model, [{"x": rows(5, 1)}, {"x": rows(2, -1)}])


@pytest.mark.parametrize("shift", [1, -1])
@pytest.mark.parametrize("kind", [Branches, Selecting])
def test_gradients_follow_the_path_taken(weft, tmp_path, kind, shift):
    torch.manual_seed(0)
    module, x, upstream = kind(), rows(6, shift), rows(6, 0)[::-1].copy()
    results = weft("onnx_import", "train", scripted(module, tmp_path), x=x, upstream=upstream)
    module(torch.from_numpy(x)).backward(torch.from_numpy(upstream))
    gradients = group(results, "gradient")
    assert len(gradients) == 4
    for name, parameter in module.named_parameters():
        expected = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        np.testing.assert_allclose(gradients[name], expected, rtol=1e-4, atol=1e-4)


def test_a_loop_is_named_as_having_no_gradient(weft, tmp_path):
    with pytest.raises(ValueError, match=r"\(onnx.Loop\): loop"):
        weft(
            "onnx_import", "train", scripted(Growing(), tmp_path), x=rows(2, 0), upstream=rows(4, 0)
        )


def parsed(text):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> net {text}')


SCAN = """(float[n,4] x) => (float[4,n] y)
    <float[4] w = {0.5, -1, 2, 0.25}, float[4] z = {0,0,0,0}> {
    last, ys = Scan(z, x) <num_scan_inputs = 1, scan_input_directions = [1], scan_output_axes = [1],
        body = step (float[4] h, float[4] row) => (float[4] next, float[4] out) {
            scaled = Mul(row, w)
            total = Add(h, scaled)
            next = Tanh(total)
            out = Mul(next, next)
        }>
    y = Identity(ys)
}"""
TEXTS = {
    "scan": SCAN,
    "no rounds": """(float[n,4] x) => (float[n,4] last) <float zero = {0}> {
        top = ReduceMean<keepdims = 0>(x)
        go = Greater(top, zero)
        three = Constant<value_int = 3>()
        last, y = Loop(three, go, x) <body = round (int64 i, bool c, float[?,4] v)
            => (bool more, float[?,4] next, float[?,4] out) {
                more = Identity(c)
                next = Add(v, x)
                out = Neg(v)
            }>
        }""",
    "edited sequence": """(float[n,4] x) => (float[?,?] y, float[?,?] part, int64 count) {
        three = Constant<value_int = 3>()
        back = Constant<value_int = -1>()
        pieces = SplitToSequence<axis = 1>(x, three)
        more = SequenceInsert(pieces, x, back)
        zero = Constant<value_int = 0>()
        fewer = SequenceErase(more, zero)
        y = ConcatFromSequence<axis = 1>(fewer)
        part = SequenceAt(more, back)
        count = SequenceLength(more)
        }""",
    "range from data": """(float[n,4] x) => (float[?] y, float[?] top)
        <float one = {1}, int64[1] all = {-1}> {
        size = Abs(x)
        total = ReduceSum<keepdims = 0>(size)
        y = Range(one, total, one)
        flat = Reshape(x, all)
        large = Greater(flat, one)
        top = Compress(flat, large)
        }""",
    "unique": """(float[n,4] x) => (float[?] y, int64[?] first, int64[?] inverse, int64[?] counts) {
        whole = Floor(x)
        y, first, inverse, counts = Unique<sorted = 0>(whole)
        }""",
    "boxes": """(float[n,4] x) => (int64[?,3] y) <int64[1] first = {0}, int64[1] most = {3},
            float[1] overlap = {0.1}, float[1] least = {-0.5}> {
        boxes = Unsqueeze(x, first)
        scores = Transpose<perm = [0, 2, 1]>(boxes)
        y = NonMaxSuppression(boxes, scores, most, overlap, least)
        }""",
}


@pytest.mark.parametrize("name", TEXTS)
def test_written_by_hand(weft, tmp_path, name):
    check_round_trip(weft, tmp_path, parsed(TEXTS[name]), [{"x": rows(9, 1)}, {"x": rows(2, -3)}])


def test_gradients_pass_through_a_scan(weft, tmp_path):
    onnx.save(parsed(SCAN), tmp_path / "scan.onnx")
    x, upstream = rows(5, 0), rows(5, 1).T.copy()
    results = weft("onnx_import", "train", tmp_path / "scan.onnx", x=x, upstream=upstream)
    w = torch.tensor([0.5, -1, 2, 0.25], requires_grad=True)
    state, outputs = torch.zeros(4), []
    for row in torch.from_numpy(x).flip(0):
        state = (state + row * w).tanh()
        outputs.append(state * state)
    torch.stack(outputs, 1).backward(torch.from_numpy(upstream))
    np.testing.assert_allclose(results["gradient w"], w.grad, rtol=1e-4)


def test_the_command_stops_an_endless_loop(cli, tmp_path):
    endless = """(float[n,4] x) => (float[n,4] y) <bool yes = {1}> {
        y = Loop("", yes, x) <body = round (int64 i, bool c, float[?,4] v)
            => (bool more, float[?,4] next) {
            more = Identity(c)
            next = Neg(v)
        }>
    }"""
    onnx.save(parsed(endless), tmp_path / "endless.onnx")
    np.save(tmp_path / "x.npy", rows(2, 0))
    assert "gone round 1000000 times" in cli("run endless.onnx x.npy -o y.npy", refused=True)
    assert "7 times, which is the limit that --max-rounds" in cli(
        "run endless.onnx x.npy -o y.npy --max-rounds 7", refused=True
    )


def test_random_operators_have_their_distributions(cli, tmp_path):
    drawing = """(float[1,3] x) => (float[40000] normal, float[40000] uniform,
            int32[1,40000] classes, float[40000] bits) <int64[1] size = {40000}> {
        normal = RandomNormal<shape = [40000], mean = 2.0, scale = 3.0>()
        uniform = RandomUniformLike<low = -1.0, high = 5.0>(normal)
        logits = Log(x)
        classes = Multinomial<sample_size = 40000>(logits)
        chances = ConstantOfShape<value = float[1] {0.3}>(size)
        bits = Bernoulli(chances)
    }"""
    onnx.save(parsed(drawing), tmp_path / "drawing.onnx")
    x = np.array([[0.2, 0.3, 0.5]], "f4")
    np.save(tmp_path / "x.npy", x)
    cli("run drawing.onnx x.npy -o y.npz")
    weft_drawn = dict(np.load(tmp_path / "y.npz"))
    cli("convert drawing.onnx again.onnx")
    exported = session_of(tmp_path / "again.onnx").run(list(weft_drawn), {"x": x})
    # Each bound is about five standard errors.
    for drawn in (weft_drawn, dict(zip(weft_drawn, exported, strict=True))):
        normal, uniform = drawn["normal"], drawn["uniform"]
        assert (normal.mean(), normal.std()) == pytest.approx((2, 3), abs=0.08)
        assert np.mean(abs(normal - 2) < 3) == pytest.approx(0.6827, abs=0.012)
        assert (uniform.min(), uniform.mean(), uniform.max()) == pytest.approx((-1, 2, 5), abs=0.05)
        assert np.bincount(drawn["classes"][0]) / 40000 == pytest.approx(x[0], abs=0.013)
    # ONNX Runtime draws ones with the chance of zeros.
    assert weft_drawn["bits"].mean() == pytest.approx(0.3, abs=0.012)
    assert abs(np.corrcoef(weft_drawn["normal"], weft_drawn["uniform"])[0, 1]) < 0.025
