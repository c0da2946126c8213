"""Deeplearning4j's layers, and what it computes with them, in PyTorch and in its own layouts.

A case takes a Draft, and returns a configuration and the expected outputs.
"""

import torch
import torch.nn.functional as f

from dl4j_files import activation, layer, loss, of, sequence

CASES = {}


def case(*variants):
    def register(function):
        for variant in variants or [None]:
            name = function.__name__ if variant is None else f"{function.__name__}-{variant}"
            CASES[name] = function if variant is None else lambda p, v=variant: function(p, v)
        return function

    return register


def affine(p, x, units):
    """x W + b on axis 1."""
    weight = p(x.shape[1], units, order="F")
    return (x.movedim(1, -1) @ weight + p(units)).movedim(-1, 1)


def window(kernel, stride=1, padding=0, dilation=1, mode="Truncate"):
    def each(value):
        return [value] * len(kernel) if isinstance(value, int) else value

    sizes = {"stride": each(stride), "padding": each(padding), "dilation": each(dilation)}
    return {"kernelSize": kernel, "convolutionMode": mode, **sizes}


def rational_tanh(x):
    y = 2 * x / 3
    return 1.7159 * y.sign() * (1 - 1 / (1 + y.abs() + y**2 + 1.41645 * y**4))


def precise_gelu(x):
    return x / 2 * (1 + ((2 / torch.pi) ** 0.5 * (x + (0.044715 * x) ** 3)).tanh())


def hard_sigmoid(x):
    return (0.2 * x + 0.5).clamp(0, 1)


ACTIVATIONS = {
    "Cube": ({}, lambda x: x**3),
    "ELU": ({"alpha": 0.7}, lambda x: f.elu(x, 0.7)),
    "GELU": ({"precise": False}, lambda x: x * (1.702 * x).sigmoid()),
    "GELU precise": ({"precise": True}, precise_gelu),
    "HardSigmoid": ({}, hard_sigmoid),
    "HardTanH": ({}, f.hardtanh),
    "LReLU": ({"alpha": 0.1}, lambda x: f.leaky_relu(x, 0.1)),
    "Mish": ({}, f.mish),
    "RationalTanh": ({}, rational_tanh),
    "RectifiedTanh": ({}, lambda x: x.tanh().relu()),
    "ReLU": ({"max": None, "threshold": None, "negativeSlope": None}, f.relu),
    "ReLU keras": (
        {"max": 1.5, "threshold": 0.5, "negativeSlope": 0.2},
        lambda x: torch.where(x < 0.5, 0.2 * (x - 0.5), x).clamp(max=1.5),
    ),
    "ReLU6": ({}, f.relu6),
    "RReLU": ({"l": 0.1, "u": 0.3}, lambda x: x.clamp(min=0.2)),
    "SELU": ({}, f.selu),
    "Softmax": ({}, lambda x: x.softmax(1)),
    "SoftPlus": ({}, f.softplus),
    "SoftSign": ({}, f.softsign),
    "Swish": ({}, f.silu),
    "ThresholdedReLU": ({"theta": 0.4}, lambda x: f.threshold(x, 0.4, 0)),
}


@case(*ACTIVATIONS)
def dense(p, name):
    fields, function = ACTIVATIONS[name]
    net = sequence(layer("DenseLayer", 30, 8, activation(name.split()[0], **fields)))
    return net, function(affine(p, p.input(4, 30), 8))


@case()
def dense_with_layer_norm(p):
    product = p.input(3, 4) @ p(4, 5, order="F")
    bias, gain = p(5), p(5)
    y = f.layer_norm(product, [5], gain, bias, 0).tanh() @ p(5, 2, order="F")
    return sequence(
        layer("DenseLayer", 4, 5, "TanH", hasLayerNorm=True, idropout=of("Dropout", p=0.8)),
        layer("OutputLayer", 5, 2, hasBias=False, lossFn=loss("MSE")),
    ), y


@case()
def layers_with_unused_parameters(p):
    y = affine(p, p.input(3, 6), 5).sigmoid()
    p(6)
    y = (y * p(5) + p(5)).tanh()
    y = affine(p, y, 2).softmax(1)
    p(2, 5)
    return sequence(
        layer("AutoEncoder", 6, 5, "Sigmoid"),
        layer("ElementWiseMultiplicationLayer", 5, 5, "TanH"),
        layer("CenterLossOutputLayer", 5, 2, "Softmax", lossFn=loss("MCXENT")),
    ), y


@case()
def variational_autoencoder(p):
    hidden = affine(p, affine(p, p.input(3, 6), 5).relu(), 4).relu()
    mean = affine(p, hidden, 2).tanh()
    affine(p, hidden, 2)
    affine(p, affine(p, mean, 3), 2 * 2 + 4)
    parts = [of(f"{name}ReconstructionDistribution") for name in ("Gaussian", "Bernoulli")]
    settings = {
        "encoderLayerSizes": [5, 4],
        "decoderLayerSizes": [3],
        "pzxActivationFn": activation("TanH"),
        "outputDistribution": of(
            "CompositeReconstructionDistribution",
            distributionSizes=[2, 4],
            reconstructionDistributions=parts,
        ),
    }
    net = sequence(
        layer("VariationalAutoencoder", 6, 2, "ReLU", **settings), layer("OutputLayer", 2, 3)
    )
    return net, affine(p, mean, 3)


@case()
def embedding(p):
    y = p(7, 3, order="F")[p.indices(7, 5, 1)[:, 0]] + p(3)
    return sequence(layer("EmbeddingLayer", 7, 3, "TanH")), y.tanh()


@case()
def embedding_of_each_step(p):
    y = p(7, 3, order="F")[p.indices(7, 2, 1, 5)[:, 0]].transpose(1, 2)
    return sequence(
        of("RnnToFeedForwardPreProcessor"),
        layer("EmbeddingLayer", 7, 3, hasBias=False),
        of("FeedForwardToRnnPreProcessor"),
        layer("RnnLossLayer", function="Softmax"),
    ), y.softmax(1)


@case("NCW", "NWC")
def embedding_sequence(p, order):
    y = p(7, 3, order="F")[p.indices(7, 2, 5)]
    net = sequence(layer("EmbeddingSequenceLayer", 7, 3, hasBias=False, outputFormat=order))
    return net, y if order == "NWC" else y.transpose(1, 2)


def image(p, order, *shape):
    """An input in that order, as [batch, channels, ...], and what gives a result that order."""
    if order.endswith("C"):
        return p.input(shape[0], *shape[2:], shape[1]).movedim(-1, 1), lambda y: y.movedim(1, -1)
    return p.input(*shape), lambda y: y


@case("NCHW", "NHWC")
def lenet(p, order):
    x, restore = image(p, order, 2, 3, 9, 8)
    bias = p(4)
    y = f.conv2d(f.pad(x, (0, 1, 1, 1)), p(4, 3, 3, 2), bias, (2, 1)).relu()
    gamma, beta, mean, log_deviation = p(4), p(4), p(4), p(4)
    y = f.batch_norm(y, mean, 10 ** (2 * log_deviation), gamma, beta, eps=0.01)
    y = restore(f.max_pool2d(y, 2)).flatten(1)
    same = window([3, 2], [2, 1], mode="Same")
    return sequence(
        layer("ConvolutionLayer", 3, 4, "ReLU", cnn2dDataFormat=order, **same),
        layer("BatchNormalization", 4, 4, "Sigmoid", useLogStd=True, eps=0.01, cnn2DFormat=order),
        layer("SubsamplingLayer", poolingType="MAX", cnn2dDataFormat=order, **window([2, 2], 2)),
        of(
            "CnnToFeedForwardPreProcessor", inputHeight=2, inputWidth=4, numChannels=4, format=order
        ),
        layer("OutputLayer", 32, 3, "Softmax", lossFn=loss("MCXENT")),
    ), affine(p, y, 3).softmax(1)


@case("NCHW", "NHWC")
def convolutions(p, order):
    x, restore = image(p, order, 2, 3, 8, 7)
    bias = p(6)
    weight = p(3, 2, 3, 2).permute(2, 3, 0, 1).reshape(6, 1, 3, 2)
    y = f.conv2d(x, weight, bias, padding=(2, 0), dilation=(2, 1), groups=3).tanh()
    bias, weight = p(4), p(2, 6, 2, 2).transpose(0, 1).reshape(12, 1, 2, 2)
    y = f.conv2d(f.conv2d(y, weight, stride=2, groups=6), p(4, 12, 1, 1), bias).tanh()
    bias = p(2)
    y = f.conv_transpose2d(y, p(4, 2, 3, 3), bias, 2)[:, :, :-1, :-1].tanh()
    y = f.conv_transpose2d(y, p(2, 3, 2, 3), padding=(0, 1))
    common = {"cnn2dDataFormat": order, "depthMultiplier": 2}
    dilated = window([3, 2], 1, [2, 0], [2, 1])
    return sequence(
        layer("DepthwiseConvolution2D", 3, 6, "TanH", **common, **dilated),
        layer("SeparableConvolution2D", 6, 4, "TanH", **common, **window([2, 2], 2)),
        layer("Deconvolution2D", 4, 2, "TanH", **common, **window([3, 3], 2, mode="Same")),
        layer("Deconvolution2D", 2, 3, hasBias=False, **common, **window([2, 3], 1, [0, 1])),
        layer("CnnLossLayer", function="Softmax", format=order, lossFn=loss("MCXENT")),
    ), restore(y.softmax(1))


@case("NCDHW", "NDHWC")
def volumes(p, order):
    x, restore = image(p, order, 2, 2, 4, 5, 3)
    bias = p(3)
    y = f.conv3d(x, p(3, 2, 2, 3, 1), bias).tanh()
    y = f.avg_pool3d(y, 2, 1, 1, count_include_pad=False)
    bias = p(2)
    y = f.conv_transpose3d(y, p(1, 2, 3, 2, 3).permute(4, 3, 0, 1, 2), bias)
    y = restore(y.repeat_interleave(2, 2)).flatten(1)
    common = {"dataFormat": order, "cnn2dDataFormat": "NCHW"}
    return sequence(
        layer("Convolution3D", 2, 3, "TanH", **common, **window([2, 3, 1])),
        layer("Subsampling3DLayer", poolingType="AVG", **common, **window([2, 2, 2], 1, 1)),
        layer("Deconvolution3D", 3, 2, **common, **window([1, 2, 3])),
        layer("Upsampling3D", size=[2, 1, 1], **common),
        of("Cnn3DToFeedForwardPreProcessor", ncdhw=order == "NCDHW"),
        layer("OutputLayer", y.shape[1], 2),
    ), affine(p, y, 2)


@case("beta6", "beta7", "M2")
def convolution_1d(p, release):
    x, restore = image(p, "NCW" if release == "beta6" else "NWC", 2, 3, 9)
    bias = p(4)
    weight = p(2, 3, 4).permute(2, 1, 0) if release == "M2" else p(4, 3, 2)
    settings = window([2, 1], dilation=[3, 1], mode="Causal")
    if release != "beta6":
        settings |= {"rnnDataFormat": "NWC", "cnn2dDataFormat": "NCHW"}
        p.entries["release.txt"] = f"1.0.0-{release}\n"
    net = sequence(layer("Convolution1DLayer", 3, 4, **settings))
    return net, restore(f.conv1d(f.pad(x, (3, 0)), weight, bias, dilation=3))


@case()
def resizing_of_sequences(p):
    y = f.max_pool1d(f.pad(p.input(2, 3, 7), (1, 2)), 2, 1)[:, :, 2:-1].repeat_interleave(2, 2)
    return sequence(
        layer("ZeroPadding1DLayer", padding=[1, 2]),
        layer("Subsampling1DLayer", poolingType="MAX", **window([2, 1], [1, 2])),
        layer("Cropping1D", cropping=[2, 1]),
        layer("Upsampling1D", size=[2, 2]),
        layer("RnnOutputLayer", 3, 2),
    ), affine(p, y, 2)


@case("NCHW", "NHWC")
def resizing_of_images(p, order):
    x, restore = image(p, order, 2, 2, 4, 5)
    y = f.pad(x, (3, 0, 1, 2))[:, :, :-1, 2:].repeat_interleave(2, 3)
    y = torch.cat([y[:, :, row::2, column::2] for row in (0, 1) for column in (0, 1)], 1)
    return sequence(
        layer("ZeroPaddingLayer", padding=[1, 2, 3, 0], dataFormat=order),
        layer("Cropping2D", cropping=[0, 1, 2, 0], dataFormat=order),
        layer("Upsampling2D", size=[1, 2], format=order),
        layer("SpaceToDepthLayer", blockSize=2, dataFormat=order),
    ), restore(y)


@case("AVG", "AVG without padding", "SUM", "PNORM")
def pooling(p, kind):
    x = p.input(2, 3, 6, 5)
    settings = {"poolingType": kind.split()[0], "pnorm": 3, **window([3, 3], 2, mode="Same")}

    def sums(y):
        return 9 * f.avg_pool2d(f.pad(y, (1, 1, 0, 1)), 3, 2)

    if kind == "AVG without padding":
        settings["avgPoolIncludePadInDivisor"] = False
    expected = {
        "AVG": sums(x) / 9,
        "AVG without padding": sums(x) / sums(torch.ones_like(x)),
        "SUM": sums(x),
        "PNORM": sums(x.abs() ** 3) ** (1 / 3),
    }
    return sequence(layer("SubsamplingLayer", **settings)), expected[kind]


@case("MAX", "AVG", "SUM", "PNORM")
def global_pooling(p, kind):
    x = p.input(2, 4, 5, 3)
    reduce = {"MAX": torch.amax, "AVG": torch.mean, "SUM": torch.sum}.get(kind)
    y = reduce(x, (1, 2)) if reduce else x.square().sum((1, 2)).sqrt()
    pool = layer("GlobalPoolingLayer", poolingType=kind, pnorm=2, poolingDimensions=[1, 2])
    return sequence(pool, layer("OutputLayer", 3, 2)), affine(p, y, 2)


@case()
def global_pooling_that_keeps_its_axes(p):
    pool = layer("GlobalPoolingLayer", poolingType="SUM", collapseDimensions=False)
    y = affine(p, p.input(2, 3, 5), 4).sum(2, keepdim=True)
    return sequence(layer("RnnOutputLayer", 3, 4), pool), y


@case(4, 5)
def response_norm(p, size):
    x = p.input(2, 7, 3, 3)
    sums = f.pad(x.square(), (0, 0, 0, 0, 2, 2)).unfold(1, 5, 1).sum(-1)
    norm = layer("LocalResponseNormalization", n=float(size), k=2.0, alpha=0.3, beta=0.75)
    bias = p(2)
    last = layer("ConvolutionLayer", 7, 2, **window([1, 1]))
    return sequence(norm, last), f.conv2d(x / (2 + 0.3 * sums) ** 0.75, p(2, 7, 1, 1), bias)


@case()
def locked_batch_norm(p):
    y = (p.input(5, 3) - p(3)) / (p(3, low=0.1) + 1e-5).sqrt() * 2 + 0.5
    norm = layer("BatchNormalization", 3, 3, lockGammaBeta=True, gamma=2.0, beta=0.5)
    return sequence(norm, layer("OutputLayer", 3, 2)), affine(p, y, 2)


@case()
def prelu(p):
    x = p.input(2, 3, 4, 5)
    net = sequence(layer("PReLULayer", inputShape=[3, 4, 5], sharedAxes=[2]))
    return net, torch.where(x > 0, x, x * p(3, 1, 5, order="F"))


@case("dataBuffer", "data")
def yolo(p, key):
    bias = p(14)
    y = f.conv2d(p.input(2, 3, 4, 5), p(14, 3, 1, 1), bias).reshape(2, 2, 7, 4, 5)
    priors = torch.tensor([[1.0, 2.0], [3.0, 4.0]])[..., None, None]
    centres, sizes, confidences, classes = y.split([2, 2, 1, 2], 2)
    parts = [centres.sigmoid(), sizes.exp() * priors, confidences.sigmoid(), classes.softmax(2)]
    boxes = {"data": [1, 2, 3, 4], "shape": [2, 2]}
    if key == "dataBuffer":
        boxes = {"dataBuffer": [1, 3, 2, 4], "shapeField": [2, 2], "orderingField": "f"}
    return sequence(
        layer("ConvolutionLayer", 3, 14, **window([1, 1])),
        layer("Yolo2OutputLayer", boundingBoxes=boxes),
    ), torch.cat(parts, 2).flatten(1, 2)


def lstm(p, x, units, peepholes=False, gate=torch.sigmoid, function=torch.tanh, mask=None):
    weight = p(x.shape[1], 4 * units, order="F")
    recurrent = p(units, 4 * units + 3 * peepholes, order="F")
    bias = p(4 * units)
    to_forget, to_output, to_input = recurrent[:, 4 * units :].T if peepholes else (0, 0, 0)
    h = c = torch.zeros(len(x), units)
    outputs = []
    for t, step in enumerate(x.unbind(2)):
        z = (step @ weight + h @ recurrent[:, : 4 * units] + bias).chunk(4, 1)
        c = gate(z[1] + to_forget * c) * c + gate(z[3] + to_input * c) * function(z[0])
        h = gate(z[2] + to_output * c) * function(c)
        if mask is not None:
            h, c = h * mask[:, t, None], c * mask[:, t, None]
        outputs.append(h)
    return torch.stack(outputs, 2)


def simple_rnn(p, x, units, mask=None):
    weight, recurrent, bias = p(x.shape[1], units, order="F"), p(units, units, order="F"), p(units)
    outputs = [torch.zeros(len(x), units)]
    for t, step in enumerate(x.unbind(2)):
        h = (step @ weight + outputs[-1] @ recurrent + bias).tanh()
        outputs.append(h if mask is None else h * mask[:, t, None])
    return torch.stack(outputs[1:], 2)


@case("NCW", "NWC")
def recurrent(p, order):
    x, restore = image(p, order, 2, 3, 6)
    y = lstm(p, x, 4, peepholes=True)
    y = lstm(p, y, 3, gate=hard_sigmoid, function=lambda z: f.leaky_relu(z, 0.3))
    y = affine(p, simple_rnn(p, y, 5), 2).softmax(1)
    leaky, hard = activation("LReLU", alpha=0.3), activation("HardSigmoid")
    return sequence(
        layer("GravesLSTM", 3, 4, "TanH", rnnDataFormat=order),
        layer("LSTM", 4, 3, leaky, gateActivationFn=hard, rnnDataFormat=order),
        layer("SimpleRnn", 3, 5, "TanH", rnnDataFormat=order),
        layer("RnnOutputLayer", 5, 2, "Softmax", rnnDataFormat=order, lossFn=loss("MCXENT")),
    ), restore(y)


JOININGS = {
    "CONCAT": lambda a, b: torch.cat([a, b], 1),
    "ADD": torch.add,
    "MUL": torch.mul,
    "AVERAGE": lambda a, b: (a + b) / 2,
}


def both_ways(inner, mode="CONCAT"):
    return layer("Bidirectional", fwd=inner, bwd=inner, mode=mode)


@case(*JOININGS)
def bidirectional(p, mode):
    x = p.input(2, 3, 5)
    y = JOININGS[mode](lstm(p, x, 4), lstm(p, x.flip(2), 4).flip(2))
    return sequence(both_ways(layer("LSTM", 3, 4, "TanH"), mode)), y


@case()
def graves_bidirectional(p):
    x = p.input(2, 3, 5)
    y = lstm(p, x, 4, peepholes=True) + lstm(p, x.flip(2), 4, peepholes=True).flip(2)
    return sequence(layer("GravesBidirectionalLSTM", 3, 4, "TanH")), y


def with_gaps(p):
    x = p.input(3, 2, 6)
    mask = torch.tensor([[1, 1, 0, 1, 1, 0], [0, 0, 1, 1, 1, 1], [1, 1, 1, 1, 1, 1]])
    x.masked_fill_(mask[:, None] == 0, -9)
    return x, mask


def masking(inner):
    return layer("MaskZeroLayer", underlying=inner, maskingValue=-9)


@case()
def masked_steps_clear_the_state(p):
    x, mask = with_gaps(p)
    forward = simple_rnn(p, x, 3, mask)
    y = forward + simple_rnn(p, x.flip(2), 3, mask.flip(1)).flip(2)
    inner = both_ways(layer("SimpleRnn", 2, 3, "TanH"), "ADD")
    return sequence(masking(inner), layer("RnnOutputLayer", 3, 2)), affine(p, y, 2)


@case()
def last_present_step_of_each_direction(p):
    x, mask = with_gaps(p)
    forward = lstm(p, x, 3, mask=mask)[range(3), :, [4, 5, 5]]
    backward = lstm(p, x.flip(2), 3, mask=mask.flip(1))[range(3), :, [5, 3, 5]]
    inner = layer("LastTimeStep", underlying=masking(layer("LSTM", 2, 3, "TanH")))
    return sequence(both_ways(inner)), torch.cat([forward, backward], 1)


@case()
def wrappers(p):
    y = affine(p, p.input(2, 3), 4).tanh()[..., None].expand(-1, -1, 5)
    return sequence(
        layer("FrozenLayer", layer=layer("DenseLayer", 3, 4, "TanH")),
        layer("RepeatVector", n=5),
        layer("FrozenLayerWithBackprop", underlying=layer("SimpleRnn", 4, 3, "TanH")),
        layer("TimeDistributed", underlying=layer("DenseLayer", 3, 2, "Softmax")),
    ), affine(p, simple_rnn(p, y, 3), 2).softmax(1)
