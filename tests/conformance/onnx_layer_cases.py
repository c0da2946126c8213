"""The cases of onnx_cases.py, for products and the operators that layers are made of."""

import numpy as np

from onnx_trials import Node, case


@case("MatMul")
def multiply(d):
    depth = d.pick(4, "w", 1, 0)
    left = d.pick((), ("h",), ("n", 3), (2, 1, "t"), (0,))
    right = d.pick((depth,), (depth, 5), ("n", depth, 2), (1, depth, 1))
    weight = d.data(*right)
    # ONNX Runtime leaves some products over nothing unset.
    return Node(
        d.data(*left, depth),
        weight if {"n", "w"} & set(right) else weight.runs[0],
        by_reference=depth == 0,
    )


@case("Gemm")
def general_product(d):
    a, b = d.pick(0, 1), d.pick(0, 1)
    bias = d.pick(
        d.array(),
        d.array(5),
        d.array(1, 5),
        d.data("n", 1),
        d.data("n", 5),
        None if d.version >= 11 else d.array(1),
    )
    factors = {
        name: d.maybe(0.0, 0.5 if d.is_float else 3.0, 2.0, 1.0) for name in ("alpha", "beta")
    }
    return Node(
        d.data(*("n", 4)[:: 1 - 2 * a]),
        d.array(*(4, 5)[:: 1 - 2 * b]),
        bias,
        transA=a,
        transB=b,
        **factors,
    )


EQUATIONS = (
    "ij,jk", "ij->", "ii", "ii->i", "iji->j", "kj", "i,j", "i,i", ",i->i", "bij, bjk -> bik",
    "bikd,bjkd->bkij", "...ij,...jk", "...ii->...i", "i...,i...->...", "ij,jk,kb->bi",
    "bij,k->kb", "Ki,ib", "b...k,kd->b...d", "ij,ij,ij->j", "ijk,jid->dk",
)  # fmt: skip


@case("Einsum")
def einsum(d):
    equation = d.pick(*EQUATIONS)
    sizes = {"b": "n", "i": "w", "j": 3, "k": 2, "K": 4, "d": "t", "*": 2}
    terms = equation.replace(" ", "").replace("...", "*").split("->")[0].split(",")
    return Node(
        *(d.data(*(sizes[letter] for letter in term), low=-1, high=1) for term in terms),
        equation=equation,
        by_reference=d.dtype.kind != "f",
    )


def window(d, is_pool=False):
    """The spatial sizes of an input, and the attributes of a window that fits it."""
    sizes = d.pick(("h",), ("h", "w"), ("h", "w"), (5, "w", "h"))
    count = len(sizes)
    kernel = d.some(count, 1, 2, 3)
    settings = {
        "kernel_shape": kernel,
        "strides": d.maybe(d.some(count, 1, 2, 3)),
        "auto_pad": d.pick(None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER"),
    }
    if settings["auto_pad"] is None:
        settings["pads"] = d.maybe(
            [d.random.randrange(size if is_pool else 4) for size in kernel * 2]
        )
        settings["ceil_mode"] = d.maybe(1)
    elif settings["strides"]:
        # ONNX Runtime pads by a negative number where a stride is longer than the window.
        settings["strides"] = list(map(min, settings["strides"], kernel))
    # It also refuses or misplaces a dilated window under SAME.
    if settings["auto_pad"] in (None, "VALID"):
        settings["dilations"] = d.maybe(d.some(count, 1, 2))
    return sizes, settings


@case("Conv")
def convolution(d):
    sizes, settings = window(d)
    groups = d.pick(1, 2, 4)
    weight = d.array(8, 4 // groups, *settings["kernel_shape"], low=-0.5, high=0.5)
    settings["kernel_shape"] = d.maybe(settings["kernel_shape"])
    return Node(
        d.data(d.pick("n", "n", 0), 4, *sizes),
        weight,
        d.maybe(d.array(8)),
        group=groups,
        **settings,
    )


@case("ConvTranspose")
def transposed_convolution(d):
    sizes, settings = window(d, is_pool=True)
    groups, strides = d.pick(1, 2, 4), settings["strides"] or [1] * len(sizes)
    weight = d.array(4, 3, *settings["kernel_shape"], low=-0.5, high=0.5)
    if d.pick(0, 0, 1):
        sizes = [5] * len(sizes)
        settings.update(
            pads=None,
            output_shape=[
                4 * s + k - d.pick(0, 1, 2)
                for s, k in zip(strides, settings["kernel_shape"], strict=True)
            ],
        )
    else:
        settings["output_padding"] = d.maybe([d.random.randrange(stride) for stride in strides])
    return Node(
        d.data("n", 4, *sizes), weight, d.maybe(d.array(3 * groups)), group=groups, **settings
    )


@case("AveragePool LpPool MaxPool")
def pool(d):
    sizes, settings = window(d, is_pool=True)
    outputs = d.pick(1, 2) if len(d.schema.outputs) > 1 else 1
    return Node(
        d.data("n", 3, *sizes),
        count_include_pad=d.maybe(1),
        p=d.maybe(1, 3),
        storage_order=d.maybe(1),
        outputs=outputs,
        **settings,
    )


@case("GlobalAveragePool GlobalLpPool GlobalMaxPool")
def global_pool(d):
    x = d.data("n", 3, *d.pick(("h",), ("h", "w"), (2, 1, "t")))
    return Node(x, p=d.maybe(1, 3), runtime_opset=21)


@case("Col2Im")
def columns_to_image(d):
    settings, windows = d.pick(
        ({}, 12), ({"strides": [2, 1], "pads": [1, 0, 0, 1]}, 10), ({"dilations": [2, 1]}, 8)
    )
    return Node(d.data("n", 8, windows), image_shape=[4, 5], block_shape=[2, 2], **settings)


@case("Resize Upsample")
def resize(d):
    mode = d.pick("nearest", "linear", *["cubic"] * (d.version >= 11)) if d.is_float else "nearest"
    factors = d.some(2, 1, 2, 3, 1.5, 1.75, *[0.5, 0.75] * (d.schema.name == "Resize"))
    x = d.data("n", 2, "h", "w")
    if d.version < 11:
        return Node(x, scales=np.array([1, 1, *factors], "f4"), mode=mode)
    placing = d.maybe(
        "asymmetric",
        "pytorch_half_pixel",
        "align_corners",
        "tf_crop_and_resize",
        "half_pixel_symmetric"
        if d.version >= 19
        else "tf_half_pixel_for_nn"
        if d.version == 11 and mode == "nearest"
        else None,
    )
    axes = d.maybe([2, 3], [3, 2]) if d.version >= 18 else None
    nothing = np.zeros(0, "f4") if d.version == 11 else None
    settings = {
        "roi": nothing,
        "scales": nothing,
        "axes": axes,
        "coordinate_transformation_mode": placing,
    }
    if placing == "tf_crop_and_resize":
        settings["roi"] = np.array(
            [0.13, 0.21, 0.87, 1.19] if axes else [0, 0, 0.13, 0.21, 1, 1, 0.87, 1.19], "f4"
        )
    if placing in ("align_corners", "tf_crop_and_resize") or d.pick(0, 1):
        x = x if axes else d.data(1, 2, "h", "w")
        settings["sizes"] = ([] if axes else [1, 2]) + d.some(2, 1, 3, 6, 13)
        settings["keep_aspect_ratio_policy"] = d.maybe("not_smaller") if axes else None
    else:
        settings["scales"] = np.array(([] if axes else [1, 1]) + factors, "f4")
    if mode != "nearest":
        settings.update(
            antialias=d.maybe(1) if placing is None else None, extrapolation_value=d.maybe(9.0)
        )
    if mode == "cubic":
        settings.update(cubic_coeff_a=d.maybe(-0.5), exclude_outside=d.maybe(1))
    return Node(
        x, mode=mode, nearest_mode=d.maybe("floor", "ceil", "round_prefer_ceil"), **settings
    )


@case("GridSample")
def grid_sample(d):
    prefix = "bi" * (d.version < 20)
    grid = d.data("n", 3, "t", 2, low=-1.6, high=1.6, dtype=d.held if d.is_float else "f4")
    return Node(
        d.data("n", 2, "h", "w"),
        grid,
        mode=d.maybe("nearest", prefix + "linear", prefix + "cubic"),
        padding_mode=d.maybe("border", "reflection"),
        align_corners=d.maybe(1),
    )


@case("AffineGrid")
def affine_grid(d):
    axes = d.pick(2, 3)
    return Node(
        d.data(2, axes, axes + 1), size=[2, 3, *d.some(axes, 2, 5)], align_corners=d.maybe(1)
    )


@case("BatchNormalization InstanceNormalization")
def channel_norm(d):
    is_batch = d.schema.name == "BatchNormalization"
    x = d.data("n", 3, *d.pick(("h",), ("h", "w"), (2, "t", 3), () if is_batch else ("w",)))
    vectors = [d.array(3, low=0.5) for _ in d.schema.inputs[1:]]
    trains = is_batch and d.version >= 14 and d.pick(0, 1)
    return Node(
        x,
        *vectors,
        epsilon=d.maybe(0.1),
        momentum=d.maybe(0.7),
        training_mode=int(trains),
        outputs=3 if trains else 1,
    )


@case("GroupNormalization")
def group_norm(d):
    groups = d.pick(1, 2, 6)
    count = 6 if d.version >= 21 else groups
    return Node(
        d.data("n", 6, *d.pick(("h",), ("h", "w"))),
        d.array(count),
        d.array(count),
        num_groups=groups,
        epsilon=d.maybe(0.1),
    )


@case("LayerNormalization RMSNormalization")
def layer_norm(d):
    axis, is_layer = d.axis(3), d.schema.name == "LayerNormalization"
    shape = (2, 3, 4)[axis:]
    x = d.data(2 if len(shape) == 3 else "n", 3, 4)
    return Node(
        x,
        d.array(*shape),
        B=d.maybe(d.array(*shape)),
        axis=axis,
        epsilon=d.maybe(0.1),
        outputs=d.pick(1, 3) if is_layer else 1,
    )


@case("LRN LpNormalization MeanVarianceNormalization")
def other_norms(d):
    settings = {
        "alpha": d.maybe(0.5),
        "beta": d.maybe(0.5),
        "bias": d.maybe(2.0),
        "size": d.pick(1, 3, 5),
    }
    return Node(
        d.data("n", 4, "h", "w"),
        p=d.maybe(1),
        axis=d.maybe(d.axis(4)),
        axes=d.maybe([1, 2], [2, 3]),
        **settings,
    )


@case("GRU LSTM RNN")
def recurrence(d):
    gates, usual = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}[d.schema.name]
    direction = d.maybe("reverse", "bidirectional")
    count = 2 if direction == "bidirectional" else 1
    weights = [d.array(count, gates * 3, size, low=-0.6, high=0.6) for size in (4, 3)]
    settings = {
        "B": d.maybe(d.array(count, gates * 6, low=-1, high=1)),
        "hidden_size": 3,
        "direction": direction,
        "outputs": len(d.schema.outputs),
    }
    layout = d.maybe(1) if d.version >= 14 else None
    order = -1 if layout else 1
    first = [d.maybe(d.data(*(count, "n")[::order], 3)) for _ in "hc"]
    settings.update(
        initial_h=first[0], initial_c=first[1], layout=layout, linear_before_reset=d.maybe(1, 1)
    )
    if d.pick(0, 1):
        names = d.some(count * usual, "Tanh", "Sigmoid", "Softsign", "HardSigmoid")
        hard = names.count("HardSigmoid")
        settings.update(
            sequence_lens=d.maybe(d.data("n", low=0, high=7, dtype="i4")),
            P=d.maybe(d.array(count, 9, low=-1, high=1)),
            clip=d.maybe(0.7),
            input_forget=d.maybe(1),
            activations=d.maybe(names),
            activation_alpha=[0.3] * hard or None,
            activation_beta=[0.4] * hard or None,
        )
    return Node(d.data(*("h", "n")[::order], 4), *weights, **settings)


@case("Attention")
def attention(d):
    shared, past = d.pick(1, 2, 4), d.pick(0, 0, 3)
    if d.pick(0, 1):
        operands, settings = (
            [d.data("n", 4, "t", 2), d.data("n", shared, 5, 2), d.data("n", shared, 5, 3)],
            {},
        )
    else:
        operands = [d.data("n", "t", 8), d.data("n", 5, shared * 2), d.data("n", 5, shared * 3)]
        settings = {"q_num_heads": 4, "kv_num_heads": shared}
    if past:
        settings.update(
            past_key=d.data("n", shared, past, 2),
            past_value=d.data("n", shared, past, 3),
            outputs=3,
        )
    mask = d.data(*d.pick((), (1, 1), ("n", 1), ("n", 4)), "t", 5 + past, dtype=d.pick(None, bool))
    # ONNX Runtime lets a single query see all keys after a past.
    return Node(
        *operands,
        d.maybe(mask),
        is_causal=None if past else d.maybe(1),
        scale=d.maybe(0.3),
        softcap=d.maybe(2.0),
        **settings,
    )


@case("RotaryEmbedding")
def rotary(d):
    turned = d.pick(0, 4)
    x, heads = d.pick((d.data("n", 2, "t", 8), None), (d.data("n", "t", 16), 2))
    tables = [d.array(9, (turned or 8) // 2, low=-1, high=1) for _ in "cs"]
    return Node(
        x,
        *tables,
        d.data("n", "t", low=0, high=8, dtype="i8"),
        num_heads=heads,
        rotary_embedding_dim=turned,
        interleaved=d.maybe(1),
    )


@case("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(d):
    more = d.pick((), ("w",))
    labels, weights = d.data("h", *more, low=0, high=3, dtype="i8"), d.maybe(d.array(4, low=0.5))
    return Node(
        d.data("h", 4, *more),
        labels,
        weights,
        reduction=d.maybe("none", "sum"),
        ignore_index=d.maybe(1, -100),
    )


@case("DFT")
def fourier_transform(d):
    parts = d.pick(1, 2)
    x = d.data("n", "h", 4, parts, low=-1, high=1)
    return Node(
        x,
        dft_length=d.maybe(3, 8),
        axis=d.maybe(1, 2, -2),
        onesided=d.maybe(1) if parts == 1 else None,
    )


@case("Det")
def determinant(d):
    size = d.pick(1, 2, 5)
    return Node(d.data(*d.pick((), ("n",), (2, "n")), size, size, low=-1, high=1))


@case("DeformConv")
def deformed_convolution(d):
    groups, fields = d.pick(1, 2), d.pick(1, 2)
    settings, outputs = d.pick(
        ({}, (4, 4)),
        ({"strides": [2, 1], "pads": [1, 0, 0, 1]}, (3, 5)),
        ({"dilations": [2, 1]}, (3, 4)),
    )
    operands = (
        d.data("n", 4, 5, 6),
        d.array(6, 4 // groups, 2, 3, low=-0.5, high=0.5),
        d.data("n", fields * 12, *outputs),
    )
    return Node(
        *operands,
        d.maybe(d.array(6)),
        d.maybe(d.data("n", fields * 6, *outputs)),
        group=groups,
        offset_group=fields,
        **settings,
    )


@case("RoiAlign")
def align_regions(d):
    boxes = d.of([[0, 1, 4.5, 6], [-3.3, 2, 3, 14.1], [2, 2, 2.25, 2.5]])
    settings = {
        "spatial_scale": d.maybe(0.5),
        "coordinate_transformation_mode": d.maybe("output_half_pixel"),
    }
    return Node(
        d.data("n", 3, "h", "w"),
        boxes,
        np.array([1, 0, 1]),
        output_height=2,
        output_width=d.maybe(3),
        sampling_ratio=d.pick(1, 2),
        **settings,
    )


@case("DequantizeLinear QuantizeLinear")
def quantize(d):
    shape, block = d.pick(
        ((), None),
        ((4,) if d.version >= 13 else (1,), None),
        ((2, 2, 3), 2) if d.version >= 21 else ((), None),
    )
    if d.schema.name == "DequantizeLinear":
        zero = d.maybe(d.array(*shape)) if d.dtype != np.int32 else None
        return Node(
            d.data(2, 4, 3, low=-99, high=99),
            d.array(*shape, low=0.1, dtype="f4"),
            zero,
            block_size=block,
        )
    scale = (2.0 ** d.array(*shape, low=-7, high=1, dtype="i8")).astype(
        d.held if d.is_float else "f4"
    )
    zero = d.maybe(d.array(*shape, dtype=d.pick("i1", "u1", *["i2", "u2"] * (d.version >= 21))))
    return Node(d.data(2, 4, 3), scale, zero, block_size=block)
