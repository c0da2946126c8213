"""One call of an ONNX model, against the faster of ONNX Runtime and OpenVINO."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from torch import nn

import torch_models
from harness import Arrays, Workload
from harness.comparison import compare
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Table
from harness.workload import SetUp
from networks import branching, onnx_files, vision
from networks.primitives import primitives
from peers import onnx_runtime, open_vino

BATCH_SIZES = (1, 16)
PICTURE = (3, 224, 224)
TOKENS = 128


@dataclass
class Network:
    """One that is exported from PyTorch, and takes floats."""

    name: str
    make_model: Callable[[], nn.Module]
    #: The shape of one row of a batch.
    example: tuple[int, ...]

    def file(self) -> Path:
        return onnx_files.exported(self.name, self.make_model, self.example)

    def inputs(self, batch: int) -> Arrays:
        return {"input": np.random.default_rng(0).standard_normal((batch, *self.example), "f4")}

    def named_sizes(self, batch: int) -> dict[str, int]:
        return {"batch_size": batch}


def sentences(batch: int, length: int) -> Arrays:
    """MiniLM's inputs. All rows but the first end in padding, so that the mask matters."""
    random = np.random.default_rng(0)
    ends = np.append(length, random.integers(length // 2, length, batch - 1))
    return {
        "input_ids": random.integers(1000, 30000, (batch, length)),
        "attention_mask": (np.arange(length) < ends[:, None]).astype(np.int64),
        "token_type_ids": np.zeros((batch, length), np.int64),
    }


def minilm_layers() -> nn.Module:
    layers = (nn.TransformerEncoderLayer(384, 12, 1536, batch_first=True) for _ in range(6))
    return nn.Sequential(*layers)


class MiniLm(Network):
    """The published file. Its PyTorch model only tells the shapes of its products."""

    def file(self) -> Path:
        return onnx_files.minilm()

    def inputs(self, batch: int) -> Arrays:
        return sentences(batch, TOKENS)

    def named_sizes(self, batch: int) -> dict[str, int]:
        return {"batch_size": batch, "sequence_length": TOKENS}


NETWORKS = [
    Network("resnet50", vision.resnet50, PICTURE),
    Network("mobilenet_v2", vision.mobilenet_v2, PICTURE),
    Network("vit_b16", vision.vit_b16, PICTURE),
    MiniLm("minilm", minilm_layers, (TOKENS, 384)),
    Network("lstm", torch_models.lstm, (64, 128)),
    Network("mlp", torch_models.mlp, (784,)),
    Network("densenet121", branching.densenet121, PICTURE),
    Network("unet", branching.unet, (3, 128, 128)),
    Network("gru", torch_models.gru, (64, 128)),
    Network("inception", branching.inception, (3, 32, 32)),
]
CASES = {
    f"{network.name} batch {batch}": (network, batch)
    for network in NETWORKS
    for batch in BATCH_SIZES
}


def peer_setups(path: Path, sizes: dict[str, int], threads: int) -> dict[str, SetUp]:
    return {
        "ONNX Runtime: static": partial(onnx_runtime.set_up, path, threads, sizes),
        "ONNX Runtime: dynamic": partial(onnx_runtime.set_up, path, threads, {}),
        "OpenVINO: static": partial(open_vino.set_up, path, threads, True),
        "OpenVINO: dynamic": partial(open_vino.set_up, path, threads, False),
    }


def workload(name: str, options: Options) -> Workload:
    network, batch = CASES[name]
    path = network.file()
    setups = peer_setups(path, network.named_sizes(batch), options.threads)
    listing = partial(primitives, network.make_model, (batch, *network.example), training=False)
    inputs = partial(network.inputs, batch)
    return Workload(name, inputs, setups, 1e-4, "call", {"model": path}, listing)


def main() -> None:
    options = parse_options("inference")
    peers = f"{onnx_runtime.VERSION} and {open_vino.VERSION}"
    legend = f"The ratio is the time of the faster of {peers} over weft's."
    names = filter(options.selects, CASES)
    rows = (compare("inference", workload(name, options), options) for name in names)
    report(options, Table("Inference", legend), rows)


if __name__ == "__main__":
    main()
