"""Small quantised models, and ways to run them."""

import json
import logging

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from torch import nn

logging.getLogger().setLevel(logging.ERROR)
RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.normal(0, 1, shape).astype("f4")


def steps(dtype, *shape):
    limits = np.iinfo(dtype)
    return RANDOM.integers(limits.min, limits.max + 1, shape).astype(dtype)


def graph_model(nodes, feed, stored, opset=21):
    """Its output is "y". `stored` holds arrays, or tensors that are ONNX's already."""
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feed.items()
    ]
    tensors = [
        x if isinstance(x, onnx.TensorProto) else numpy_helper.from_array(np.asarray(x), name)
        for name, x in stored.items()
    ]
    outputs = [helper.make_empty_tensor_value_info("y")]
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "quantized", inputs, outputs, tensors)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def node_model(name, feed, stored, order, **attributes):
    domain = "" if onnx.defs.has(name) else "com.microsoft"
    node = helper.make_node(name, order.split(","), ["y"], domain=domain, **attributes)
    return graph_model([node], feed, stored)


def reference(path, feed):
    """Without its optimisations, ONNX Runtime computes each node as it is defined."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options).run(None, feed)[0]


def result_of(cli, folder, name, feed, flags=""):
    np.savez(folder / "feed.npz", **feed)
    cli(f"run {name} feed.npz -o y.npy {flags}")
    return np.load(folder / "y.npy")


def plan_of(cli, name, feed, flags=""):
    """The op and the kernel of each step."""
    shapes = " ".join(f"--shape {key}={','.join(map(str, x.shape))}" for key, x in feed.items())
    timing = json.loads(cli(f"bench {name} {shapes} --seconds 0.001 --profile --json {flags}"))
    return [(step["op"], step["kernel"]) for step in timing["profile"]]


def error_of(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    return np.linalg.norm(found.astype("f8") - expected) / np.linalg.norm(expected.astype("f8"))


class Pictures(nn.Module):
    """A residual sum, a concatenation, both poolings, and convolutions of every kind."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 24, 5, 2, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(
            nn.Conv2d(24, 80, 1),
            nn.ReLU6(),
            nn.Conv2d(80, 80, 3, padding=1, groups=80),
            nn.SiLU(),
            nn.Conv2d(80, 24, 1),
        )
        self.left = nn.Sequential(nn.Conv2d(24, 32, 3, padding=1, groups=4), nn.LeakyReLU(0.1))
        self.right = nn.AvgPool2d(3, 1, 1)
        self.last = nn.Conv2d(56, 64, 3, 2)
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10))

    def forward(self, x):
        x = self.stem(x)
        x = torch.relu(x + self.block(x))
        return self.head(torch.relu(self.last(torch.cat([self.left(x), self.right(x)], 1))))


class Tokens(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(50, 64)
        self.projections = nn.ModuleList(nn.Linear(64, 64) for _ in range(3))
        self.norm = nn.LayerNorm(64)
        self.feed = nn.Sequential(nn.Linear(64, 96), nn.GELU(), nn.Linear(96, 64))
        self.head = nn.Linear(64, 10)

    def forward(self, tokens):
        x = self.table(tokens)
        queries, keys, values = (project(x) for project in self.projections)
        x = self.norm(x + torch.softmax(queries @ keys.transpose(1, 2) / 8, -1) @ values)
        return self.head((x + self.feed(x)).mean(1))


def export(module_type, path, rows=5):
    """Returns inputs for it."""
    torch.manual_seed(0)
    module = module_type().eval()
    x = floats(rows, 3, 29, 33) if module_type is Pictures else RANDOM.integers(0, 50, (rows, 9))
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
    names = {"input_names": ["x"], "output_names": ["y"], "dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(module, (torch.tensor(x),), path, dynamo=False, opset_version=17, **names)
    return {"x": x}
