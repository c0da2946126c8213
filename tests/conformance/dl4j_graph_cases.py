"""Deeplearning4j's graph vertices, preprocessors and normalizers, as dl4j_layer_cases has them."""

import struct

import torch
import torch.nn.functional as f

from dl4j_files import graph, layer, loss, of, row, sequence
from dl4j_layer_cases import affine, case, lstm, simple_rnn, window

ELEMENT_WISE = {
    "Add": lambda a, b: a + b,
    "Subtract": lambda a, b: a - b,
    "Product": lambda a, b: a * b,
    "Average": lambda a, b: (a + b) / 2,
    "Max": torch.maximum,
}


@case(*ELEMENT_WISE)
def residual(p, op):
    x = p.input(2, 3, 5)
    y = affine(p, ELEMENT_WISE[op](x, simple_rnn(p, x, 3)), 2)
    return graph(
        "input",
        "out",
        rnn=(layer("SimpleRnn", 3, 3, "TanH"), "input"),
        joined=(of("ElementWiseVertex", op=op), "input", "rnn"),
        out=(layer("RnnOutputLayer", 3, 2), "joined"),
    ), y


@case()
def inputs_that_broadcast_and_merge(p):
    a, b, c = p.input(3, 4, name="a"), p.input(3, 1, name="b"), p.input(3, 2, name="c")
    merged = torch.cat([a * b, c * 2 - 1], 1)
    return graph(
        "a b c",
        "out part",
        product=(of("ElementWiseVertex", op="Product"), "a", "b"),
        scaled=(of("ScaleVertex", scaleFactor=2.0), "c"),
        shifted=(of("ShiftVertex", shiftFactor=-1.0), "scaled"),
        merged=(of("MergeVertex"), "product", "shifted"),
        out=(layer("OutputLayer", 6, 2), "merged"),
        part=(of("SubsetVertex", **{"from": 3, "to": 4}), "merged"),
    ), (affine(p, merged, 2), merged[:, 3:5])


@case(1, 3)
def merge_of_channels_last(p, axis):
    x = p.input(2, 4, 5, 3)
    bias = p(3)
    y = f.conv2d(x.movedim(3, 1), p(3, 3, 1, 1), bias).movedim(1, 3)
    convolution = layer("ConvolutionLayer", 3, 3, cnn2dDataFormat="NHWC", **window([1, 1]))
    return graph(
        "input",
        "merged",
        convolution=(convolution, "input"),
        merged=(of("MergeVertex", mergeAxis=axis), "input", "convolution"),
    ), torch.cat([x, y], axis)


@case()
def siamese(p):
    a, b = p.input(3, 4, name="a"), p.input(3, 4, name="b")
    first, second = f.normalize(affine(p, torch.cat([a, b]), 5)).chunk(2)
    return graph(
        "a b",
        "distance",
        stacked=(of("StackVertex"), "a", "b"),
        dense=(layer("DenseLayer", 4, 5), "stacked"),
        unit=(of("L2NormalizeVertex", dimension=[], eps=1e-8), "dense"),
        first=(of("UnstackVertex", stackSize=2, **{"from": 0}), "unit"),
        second=(of("UnstackVertex", stackSize=2, **{"from": 1}), "unit"),
        distance=(of("L2Vertex", eps=1e-8), "first", "second"),
    ), (first - second).norm(dim=1, keepdim=True)


@case()
def stack_of_unequal_sequences(p):
    a, b = p.input(2, 3, 4, name="a"), p.input(2, 3, 6, name="b")
    return graph(
        "a b",
        "rnn",
        stacked=(of("StackVertex"), "a", "b"),
        rnn=(layer("SimpleRnn", 3, 2, "TanH"), "stacked"),
    ), simple_rnn(p, torch.cat([f.pad(a, (0, 2)), b]), 2)


@case()
def encoder_and_decoder(p):
    source, target = p.input(2, 3, 4, name="source"), p.input(2, 2, 6, name="target")
    thought = lstm(p, source.flip(2), 5)[:, 1:4, -1:].expand(-1, -1, 6)
    return graph(
        "source target",
        "out",
        reversed=(of("ReverseTimeSeriesVertex"), "source"),
        encoder=(of("FrozenVertex", underlying=as_vertex(layer("LSTM", 3, 5, "TanH"))), "reversed"),
        part=(of("SubsetVertex", **{"from": 1, "to": 3}), "encoder"),
        last=(of("LastTimeStepVertex", maskArrayInputName="source"), "part"),
        repeated=(of("DuplicateToTimeSeriesVertex", inputName="target"), "last"),
        merged=(of("MergeVertex"), "target", "repeated"),
        out=(layer("RnnOutputLayer", 5, 2, "Softmax", lossFn=loss("MCXENT")), "merged"),
    ), affine(p, torch.cat([target, thought], 1), 2).softmax(1)


def as_vertex(item):
    return of("LayerVertex", layerConf={"layer": item})


@case("c", "f")
def reshape(p, order):
    y = affine(p, p.input(2, 3), 12).numpy().reshape((2, 1, 3, 4), order=order.upper())
    return graph(
        "input",
        "cut",
        dense=(layer("DenseLayer", 3, 12), "input"),
        image=(of("ReshapeVertex", newShape=[-1, 1, 3, 4], reshapeOrder=order), "dense"),
        cut=(of("PoolHelperVertex"), "image"),
    ), torch.from_numpy(y[:, :, 1:, 1:])


@case()
def attention_without_parameters(p):
    queries, memory = p.input(2, 3, 4, name="queries"), p.input(2, 3, 6, name="memory")
    y = f.scaled_dot_product_attention(queries.mT, memory.mT, memory.mT).mT
    vertex = of("AttentionVertex", projectInput=False, nout=3)
    return graph("queries memory", "out", out=(vertex, "queries", "memory", "memory")), y


@case()
def parameters_follow_java_hash_order(p):
    """Vertices 15 and 16 both read vertex 14, and a HashSet of 16 buckets yields 16 first."""
    x = p.input(2, 3)
    nodes = {f"v{i}": (of("ScaleVertex", scaleFactor=1.0), f"v{i - 1}") for i in range(2, 15)}
    nodes = {"v1": (of("ScaleVertex", scaleFactor=1.0), "input"), **nodes}
    nodes |= {name: (layer("DenseLayer", 3, 2), "v14") for name in ("v15", "v16")}
    second, first = affine(p, x, 2), affine(p, x, 2)
    return graph("input", "v15 v16", **nodes), (first, second)


@case()
def parameters_follow_the_stored_order(p):
    x = p.input(2, 3)
    net = graph("input", "a b", **{name: (layer("DenseLayer", 3, 2), "input") for name in "ab"})
    second, first = affine(p, x, 2), affine(p, x, 2)
    return net | {"topologicalOrderStr": ["input", "b", "a"]}, (first, second)


def rows_of(x):
    """Row t * batch + b is step t of example b."""
    return x.permute(2, 0, 1).flatten(0, 1)


@case()
def rows_of_steps_as_an_output(p):
    y = affine(p, rows_of(p.input(2, 3, 4)), 5)
    gamma, beta, mean, variance = p(5), p(5), p(5), p(5, low=0.1)
    return sequence(
        of("RnnToFeedForwardPreProcessor"),
        layer("DenseLayer", 3, 5),
        layer("BatchNormalization", 5, 5),
    ), f.batch_norm(y, mean, variance, gamma, beta)


@case()
def video(p):
    frames = rows_of(p.input(2, 2 * 4 * 3, 5)).reshape(10, 2, 4, 3)
    bias = p(3)
    y = f.conv2d(frames, p(3, 2, 2, 2), bias).reshape(5, 2, 18).permute(1, 2, 0)
    return sequence(
        of("RnnToCnnPreProcessor", inputHeight=4, inputWidth=3, numChannels=2),
        layer("ConvolutionLayer", 2, 3, **window([2, 2])),
        of("CnnToRnnPreProcessor", inputHeight=3, inputWidth=2, numChannels=3),
        layer("SimpleRnn", 18, 2, "TanH"),
    ), simple_rnn(p, y, 2)


@case()
def flat_images(p):
    bias = p(2)
    y = f.conv2d(p.input(3, 24).reshape(3, 2, 4, 3), p(2, 2, 2, 2), bias).reshape(3, 12, 1)
    steps = [of("CnnToFeedForwardPreProcessor"), of("FeedForwardToRnnPreProcessor")]
    return sequence(
        of("FeedForwardToCnnPreProcessor", inputHeight=4, inputWidth=3, numChannels=2),
        layer("ConvolutionLayer", 2, 2, **window([2, 2])),
        of("ComposableInputPreProcessor", inputPreProcessors=steps),
        layer("RnnOutputLayer", 12, 2),
    ), affine(p, y, 2)


@case()
def from_keras(p):
    y = p.input(2, 24).reshape(2, 2, 3, 4).permute(0, 3, 1, 2).permute(0, 2, 3, 1).flatten(1)
    return sequence(
        of("ReshapePreprocessor", inputShape=[24], targetShape=[2, 3, 4]),
        layer("ActivationLayer"),
        of("PermutePreprocessor", permutationIndices=[3, 1, 2]),
        layer("DropoutLayer", idropout=of("SpatialDropout", p=0.5)),
        of("TensorFlowCnnToFeedForwardPreProcessor"),
        layer("OutputLayer", 24, 2),
    ), affine(p, y, 2)


def statistics(*arrays):
    return b"".join(row(array.numpy()) for array in arrays)


@case()
def standardized_sequences_and_labels(p):
    mean, deviation, label_mean, label_deviation = p.draw(3), p.draw(3), p.draw(2), p.draw(2)
    deviation[1] = 0
    p.normalizer("STANDARDIZE", b"\1", statistics(mean, deviation, label_mean, label_deviation))
    deviation[1] = 1
    y = affine(p, (p.input(2, 3, 3) - mean[:, None]) / deviation[:, None], 2)
    net = sequence(layer("RnnOutputLayer", 3, 2, lossFn=loss("MSE")))
    return net, y * label_deviation[:, None] + label_mean[:, None]


@case("MIN_MAX", "IMAGE_MIN_MAX", "IMAGE_VGG16")
def normalized_images(p, kind):
    x, low = p.input(2, 3, 3, 3).mul_(255), p.draw(3)
    payload, y = {
        "MIN_MAX": (
            b"\0" + struct.pack(">dd", -1, 2) + statistics(low, low + 200),
            (x - low[:, None, None]) / 200 * 3 - 1,
        ),
        "IMAGE_MIN_MAX": (struct.pack(">ddd", -1, 1, 255), x / 255 * 2 - 1),
        "IMAGE_VGG16": (b"", x - torch.tensor([123.68, 116.779, 103.939])[:, None, None]),
    }[kind]
    p.normalizer(kind, payload)
    bias = p(2)
    return sequence(layer("ConvolutionLayer", 3, 2, **window([1, 1]))), f.conv2d(
        y, p(2, 3, 1, 1), bias
    )


@case("MULTI_STANDARDIZE", "MULTI_MIN_MAX", "MULTI_HYBRID")
def normalized_inputs(p, kind):
    a, b = p.input(4, 3, name="a"), p.input(4, 2, name="b")
    first, second, label = ((p.draw(n) - 1, p.draw(n, low=0.5)) for n in (3, 2, 1))

    def standardize(x, pair):
        return (x - pair[0]) / pair[1]

    def stretch(x, pair):
        return (x - pair[0]) / (pair[1] - pair[0]) * 4 + 1

    def integers(*values):
        return struct.pack(f">{len(values)}i", *values)

    target = struct.pack(">dd", 1, 5)
    if kind == "MULTI_STANDARDIZE":
        p.normalizer(kind, b"\0", integers(2, -1), statistics(*first, *second))
        y = affine(p, torch.cat([standardize(a, first), standardize(b, second)], 1), 1)
    elif kind == "MULTI_MIN_MAX":
        p.normalizer(kind, b"\1", integers(2, 1), target, statistics(*first, *second, *label))
        y = affine(p, torch.cat([stretch(a, first), stretch(b, second)], 1), 1)
        y = (y - 1) / 4 * (label[1] - label[0]) + label[0]
    else:
        inputs = integers(2, 0, 1) + statistics(*first) + integers(1, 2) + statistics(*second)
        p.normalizer(kind, inputs, integers(0, 1, 0, 1, 1, 2), target, integers(0))
        y = affine(p, torch.cat([standardize(a, first), stretch(b, second)], 1), 1)
    merge = (of("MergeVertex"), "a", "b")
    return graph("a b", "out", merged=merge, out=(layer("OutputLayer", 5, 1), "merged")), y
