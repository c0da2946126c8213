"""For each ONNX operator on arrays, a function that draws a valid use of it at random."""

import numpy as np
from onnx import numpy_helper

from onnx_trials import SIZES, Node, case


def smallest(size):
    return min(SIZES.get(size, [size]))


def broadcastable(d, shape):
    return [d.pick(size, size, 1) for size in shape][d.random.randint(0, len(shape)) :]


@case(
    "Abs Asinh Atan BitwiseNot Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish "
    "Identity IsInf IsNaN LeakyRelu Mish Neg Not Relu Round Selu Shape Sigmoid Sign Sin Sinh "
    "Size Softplus Softsign Swish Tanh ThresholdedRelu"
)
def unary(d):
    settings = {name: d.maybe(0.25, 1.5) for name in ("alpha", "beta", "gamma")}
    bounds = {name: d.maybe(-9, -1, 0, 1, 9) for name in ("start", "end")}
    return Node(d.data(*d.shape()), approximate=d.maybe("tanh"), **settings, **bounds)


@case("Acos Acosh Asin Atanh Log Reciprocal Sqrt Tan")
def partial(d):
    return Node(d.data(*d.shape(), low=-1.2, high=1.2))


@case("Shrink")
def shrink(d):
    return Node(d.data(*d.shape()), bias=d.maybe(1.0), lambd=d.maybe(1.5))


@case(
    "Add And BitwiseAnd BitwiseOr BitwiseXor Equal Greater GreaterOrEqual Less LessOrEqual Mul "
    "Or Sub Xor"
)
def binary(d):
    shape = d.shape()
    return Node(
        d.data(*broadcastable(d, shape), low=-100, high=100),
        d.pick(d.data(*shape), d.array(), d.array(1, 1)),
    )


@case("Div Mod BitShift")
def divide(d):
    sign = d.pick(1, -1) if d.dtype.kind != "u" else 1
    divisor = d.of([[3 * sign], [2], [7]])
    return Node(
        d.data("n", 1, "w", low=-20, high=20),
        divisor,
        fmod=1 if d.is_float else d.maybe(1),
        direction=d.pick("LEFT", "RIGHT"),
    )


@case("Pow")
def power(d):
    kind = d.pick(d.held, "f4", "i8") if d.version >= 12 else d.held
    exponent = np.array(d.pick(0, 1, 2, 3, [2], [[2]], [[1], [3]], 0.5 if d.is_float else 4), kind)
    return Node(d.data("w"), exponent)


@case("Max Mean Min Sum")
def variadic(d):
    shape = d.shape()
    return Node(
        d.data(*shape),
        *(
            d.data(*(broadcastable(d, shape) if d.version >= 8 else shape))
            for _ in range(d.pick(0, 1, 3))
        ),
    )


@case("PRelu")
def parametric_relu(d):
    return Node(d.data("n", 3, "w"), d.array(*d.pick((), (1,), (3, 1), (1, 3, 1))))


@case("Where")
def where(d):
    shape = d.shape()
    return Node(
        d.data(*broadcastable(d, shape), dtype=bool),
        d.data(*broadcastable(d, shape)),
        d.pick(d.data(*shape), d.array()),
    )


@case("Cast")
def cast(d):
    to = d.pick(*range(1, 8), *range(9, 14))
    # A negative float has no defined unsigned value.
    return Node(
        d.data(*d.shape(), low=0 if d.is_float and to in (2, 4, 12, 13) else -100, high=100), to=to
    )


@case("Clip")
def clip(d):
    return Node(
        d.data(*d.shape()),
        min=d.maybe(d.of(0), d.of(1), d.of(3 if d.version >= 11 else 2)),
        max=d.maybe(d.of(2)),
    )


@case("Dropout")
def dropout(d):
    return Node(
        d.data(*d.shape()),
        ratio=d.maybe(np.array(0.25, "f4")),
        training_mode=d.maybe(np.array(False)),
        outputs=d.pick(1, 1 + (d.version >= 12)),
    )


@case("Hardmax LogSoftmax Softmax")
def softmax(d):
    shape = d.shape(1)
    return Node(d.data(*shape), axis=d.maybe(d.axis(len(shape)), 0) if len(shape) > 1 else 0)


@case(
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
    "ReduceSum ReduceSumSquare"
)
def reduce(d):
    name = d.schema.name
    # ONNX Runtime keeps a negative axis of an empty tensor.
    shape = d.shape(
        may_be_empty=d.is_float
        and d.version < 11
        and name in ("ReduceSum", "ReduceL1", "ReduceProd")
    )
    low, high = (
        (1, 3)
        if "Log" in name
        else (-1, 1.5 if d.is_float else 1)
        if name == "ReduceProd"
        else (-3, 3)
    )
    axes = d.maybe(d.axes(len(shape)), d.axes(len(shape))) if shape else None
    return Node(
        d.data(*shape, low=low, high=high),
        axes=axes,
        keepdims=d.maybe(0, 0),
        noop_with_empty_axes=d.maybe(1),
    )


@case("ArgMax ArgMin")
def find_extreme(d):
    shape = d.shape(1, may_be_empty=False)
    return Node(
        d.data(*shape),
        axis=d.maybe(d.axis(len(shape))),
        keepdims=d.maybe(0),
        select_last_index=d.maybe(1),
    )


@case("CumProd CumSum")
def accumulate(d):
    shape = d.shape(1)
    axis = np.array(d.axis(len(shape)), d.pick("i4", "i8"))
    return Node(d.data(*shape, low=-1, high=1), axis, exclusive=d.maybe(1), reverse=d.maybe(1))


@case("TopK")
def top_k(d):
    k = d.pick(1, 2, 4)
    return Node(
        d.data("h", 4, "w"), k=k, K=[k], axis=d.maybe(d.axis(3)), largest=d.maybe(0), outputs=2
    )


@case("Reshape")
def reshape(d):
    if d.version >= 14 and d.pick(0, 0, 1):
        return Node(d.data("n", 0), shape=[0, 5], allowzero=1)
    before, after = d.pick(
        (("n", 3, 4), [0, -1]),
        (("n", 3, 4), [-1, 0, 2, 2]),
        ((1, 1), []),
        ((), [1, -1]),
        (("w", 0), [2, 0, 3]),
    )
    return Node(d.data(*before), shape=after)


@case("Flatten")
def flatten(d):
    shape = d.shape(1)
    return Node(d.data(*shape), axis=d.maybe(d.axis(len(shape)), len(shape)))


@case("Squeeze")
def squeeze(d):
    return Node(
        d.data(1, "n", 1, d.pick(0, 3)), axes=d.maybe([0], [2, 0], [-2] if d.version >= 11 else [2])
    )


@case("Unsqueeze")
def unsqueeze(d):
    shape, count = d.shape(), d.pick(1, 2, 3)
    return Node(d.data(*shape), axes=d.axes(len(shape) + count, count))


@case("Transpose")
def transpose(d):
    shape = d.shape()
    return Node(
        d.data(*shape), perm=d.maybe(d.random.sample(range(len(shape)), len(shape)) or None)
    )


@case("Expand")
def expand(d):
    return Node(
        d.data(*d.pick((), (1,), ("n", 1), (3, "n", 1))),
        shape=d.pick([], [1], [4], [3, 1, 0], [2, 1, 1, 2]),
    )


@case("Tile")
def tile(d):
    shape = d.shape(1)
    return Node(d.data(*shape), repeats=d.some(len(shape), 0, 1, 1, 1, 2, 2, 3))


@case("DepthToSpace SpaceToDepth")
def blocks(d):
    return Node(d.data("n", 36, 6, 12), blocksize=d.pick(1, 2, 3), mode=d.maybe("DCR", "CRD"))


@case("Concat")
def concat(d):
    shape = d.shape(1)
    axis = d.axis(len(shape))
    others = (
        [*shape[:axis], size, *shape[axis:][1:]] for size in d.some(d.pick(0, 1, 2), 0, 1, "h")
    )
    return Node(d.data(*shape), *(d.data(*other) for other in others), axis=axis)


@case("Split")
def split(d):
    axis, sizes = d.pick(1, -2 if d.version >= 11 else 1), d.maybe([2, 4], [0, 6], [1, 2, 3], [6])
    outputs = len(sizes) if sizes else d.pick(1, 2, 3)
    length = 6 if sizes or d.version < 18 else d.pick(6, "w")
    return Node(
        d.data("n", length, 2),
        axis=axis,
        split=sizes,
        num_outputs=None if sizes else outputs,
        outputs=outputs,
    )


@case("Slice")
def slice_axes(d):
    shape = d.shape(1)
    axes = d.axes(len(shape))
    kind = d.pick("i8", "i8", "i4")
    far = np.iinfo(kind)

    def bounds(*options):
        return np.array(d.some(len(axes), *options), kind)

    steps = d.maybe(bounds(1, 2, 3, -1, -2, 100))
    # ONNX Runtime reads the largest end as "to the start" when it steps backwards.
    ends = bounds(
        0,
        2,
        5,
        -1,
        -3,
        far.min,
        far.max if steps is None else 99,
        far.max if steps is None else -99,
    )
    return Node(
        d.data(*shape),
        starts=bounds(0, 0, 1, -1, -3, 50, -50),
        ends=ends,
        axes=d.maybe(np.array(axes, kind)),
        steps=steps,
    )


@case("Pad")
def pad(d):
    mode = d.maybe("constant", "reflect", "edge", *["wrap"] * (d.version >= 19))
    axes = d.maybe(d.axes(3)) if d.version >= 18 else None
    pads = d.some(
        2 * len(axes or "abc"), 0, 0, 1, 2, -1 if mode in (None, "constant", "edge") else 3
    )
    return Node(
        d.data(4, "h", "w"),
        pads=pads,
        mode=mode,
        axes=axes,
        value=d.maybe(1.5),
        constant_value=d.maybe(d.of(1)),
    )


@case("CenterCropPad")
def center_crop(d):
    return Node(d.data("h", "w", 3), shape=d.some(2, 4, 7, 11), axes=d.axes(3, 2))


@case("Trilu")
def triangle(d):
    return Node(d.data(*d.shape(2)), k=d.maybe(-9, -1, 1, 9), upper=d.maybe(0))


def indices(d, size, *shape, dtype=None):
    return d.data(
        *shape,
        low=-smallest(size) * (d.version >= 11),
        high=smallest(size) - 1,
        dtype=dtype or d.pick("i4", "i8"),
    )


@case("Gather")
def gather(d):
    shape = d.shape(1, may_be_empty=False)
    axis = d.axis(len(shape))
    chosen = indices(d, shape[axis], *d.pick((), (0,), ("w",), (2, "n")))
    return Node(
        d.pick(d.data(*shape), d.data(*shape).runs[0]), d.pick(chosen, chosen.runs[0]), axis=axis
    )


@case("GatherElements")
def gather_elements(d):
    return Node(
        d.data(3, "h", 4),
        indices(d, 3, *d.pick((3, "h", 4), (2, 5, 1), (1, "n", 0))),
        axis=d.axis(3),
    )


@case("GatherND")
def gather_tuples(d):
    batch_axes = d.pick(0, 1) if d.version >= 12 else 0
    chosen = indices(
        d, 3, *["n"] * batch_axes, *d.pick((), ("w",), (2, 2)), d.pick(1, 2, 3), dtype="i8"
    )
    return Node(d.data("n" if batch_axes else 3, 3, "h", 4), chosen, batch_dims=batch_axes)


def reduction(d):
    if d.version < 16 or d.dtype in (np.float16, np.bool_):
        return None
    return d.maybe("add", "mul", *["min", "max"] * (d.version >= 18))


@case("Scatter ScatterElements")
def scatter_elements(d):
    how = reduction(d)
    places = np.array(
        [[0, 1], [0, 1]] if how else [[2, 0], [1, -1 if d.version >= 11 else 2]], d.pick("i4", "i8")
    )
    return Node(d.data("h", "w"), places, d.data(2, 2), axis=d.maybe(d.axis(2)), reduction=how)


@case("ScatterND")
def scatter_tuples(d):
    how = reduction(d)
    places, shape = d.pick(
        ([[0], [0 if how else -1]], (2, 3, "w")),
        ([[[1, 2]], [[3, 0]]], (2, 1, "w")),
        ([1, 1, 1], ()),
    )
    return Node(d.data("h", 3, "w"), np.array(places), d.data(*shape), reduction=how)


@case("ReverseSequence")
def reverse_sequences(d):
    time = d.pick(0, 1)
    return Node(
        d.data(*(("n", "h") if time else ("h", "n")), 2),
        d.data("n", low=1, high=7, dtype="i8"),
        time_axis=time,
        batch_axis=1 - time,
    )


@case("OneHot")
def one_hot(d):
    shape = d.pick(("n",), ("n", "w"))
    chosen = d.data(*shape, low=-6 * (d.version >= 11), high=6, dtype="i8")
    return Node(
        chosen, np.array(d.pick(4, [4])), d.of([0, 3]), axis=d.maybe(d.axis(len(shape) + 1))
    )


@case("Range")
def arange(d):
    bounds = d.pick(
        (0, 5, 1),
        (2, 9, 3),
        (5, -4, -2),
        (3, 3, 1),
        (4, 1, 2),
        (1, 2, 0.25) if d.is_float else (1, 4, -1),
    )
    return Node(*map(d.of, bounds))


@case("ConstantOfShape")
def constant_of_shape(d):
    value = numpy_helper.from_array(np.array([3], d.pick("f2", "f8", "i1", "u8", bool)))
    return Node(input=d.pick([], [0], [2, 3]), value=d.maybe(value, value))


@case("EyeLike")
def eye(d):
    return Node(d.data("h", "w"), k=d.maybe(-2, 1, 20), dtype=d.pick(1, 7, 11))
