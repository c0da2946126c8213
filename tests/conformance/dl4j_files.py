"""Writes the files that Deeplearning4j's ModelSerializer would, and reads its arrays."""

import io
import json
import struct
import zipfile

import numpy as np
import torch

TYPES = {"DOUBLE": ">f8", "FLOAT": ">f4", "HALF": ">f2", "LONG": ">i8", "INT": ">i4"}


def text(value):
    return struct.pack(">H", len(value)) + value.encode()


def buffer(values, kind):
    header = text("MIXED_DATA_TYPES") + struct.pack(">q", len(values)) + text(kind)
    return header + np.asarray(values).astype(TYPES[kind]).tobytes()


def row(values):
    return buffer([2, 1, len(values), 1, 1, 8192, 1, 99], "LONG") + buffer(values, "FLOAT")


def read_array(path):
    stream = io.BytesIO(path.read_bytes())

    def take(dtype, count=1):
        return np.frombuffer(stream.read(np.dtype(dtype).itemsize * count), dtype)

    def take_text():
        return stream.read(int(take(">u2")[0])).decode()

    def take_buffer():
        count = take(">i8" if take_text() in ("LONG_SHAPE", "MIXED_DATA_TYPES") else ">i4")[0]
        return take(TYPES[take_text()], int(count))

    rank, *info = take_buffer()
    values = take_buffer().astype(np.float32)
    strides = [4 * stride for stride in info[rank : 2 * rank]]
    return np.lib.stride_tricks.as_strided(values, info[:rank], strides).copy()


def of(kind, **fields):
    """An object of one of Deeplearning4j's classes. Only the start of its package matters."""
    return {"@class": f"org.deeplearning4j.nn.conf.{kind}", **fields}


def activation(name, **fields):
    return {"@class": f"org.nd4j.linalg.activations.impl.Activation{name}", **fields}


def loss(name):
    return {"@class": f"org.nd4j.linalg.lossfunctions.impl.Loss{name}"}


def layer(kind, nin=0, nout=0, function="Identity", **fields):
    function = activation(function) if isinstance(function, str) else function
    return of(f"layers.{kind}", nin=nin, nout=nout, activationFn=function, **fields)


def sequence(*items):
    """A MultiLayerNetwork. A preprocessor stands before its layer."""
    layers, preprocessors = [], {}
    for item in items:
        if ".layers." in item["@class"]:
            layers.append({"layer": item})
        else:
            preprocessors[str(len(layers))] = item
    return {"confs": layers, "inputPreProcessors": preprocessors}


def graph(inputs, outputs, **nodes):
    """A ComputationGraph. Each node is a layer or a vertex, and then the names of its inputs."""

    def vertex(item):
        is_layer = ".layers." in item["@class"]
        return of("LayerVertex", layerConf={"layer": item}) if is_layer else item

    return {
        "networkInputs": inputs.split(),
        "networkOutputs": outputs.split(),
        "vertices": {name: vertex(node[0]) for name, node in nodes.items()},
        "vertexInputs": {name: node[1:] for name, node in nodes.items()},
    }


class Draft:
    """Draws a model's inputs and parameters. The parameters are stored in the order drawn."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.parameters = []
        self.inputs = {}
        self.entries = {}

    def draw(self, *shape, low=-1.0):
        return torch.from_numpy(self.random.uniform(low, 1, shape).astype(np.float32))

    def input(self, *shape, name="input"):
        self.inputs[name] = self.draw(*shape)
        return self.inputs[name]

    def indices(self, count, *shape):
        self.inputs["input"] = torch.from_numpy(self.random.integers(0, count, shape))
        return self.inputs["input"]

    def __call__(self, *shape, order="C", low=-1.0):
        values = self.draw(*shape, low=low)
        self.parameters.extend(values.numpy().flatten(order))
        return values

    def normalizer(self, kind, *parts):
        header = text("NORMALIZER") + struct.pack(">i", 1) + text(kind)
        self.entries["normalizer.bin"] = header + b"".join(parts)

    def save(self, path, configuration):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("configuration.json", json.dumps(configuration))
            archive.writestr("coefficients.bin", row(self.parameters) if self.parameters else b"")
            if not self.parameters:
                archive.writestr("noParams.marker", b"")
            for name, content in self.entries.items():
                archive.writestr(name, content)
