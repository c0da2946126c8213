"""One training step (forward, cross-entropy, backward, AdamW) against PyTorch.

A GAN and a recommender have loops of their own, in peers/pytorch_loops.py.

A network is a line of NETWORKS and a line in training.cc. Unless it is imported, it also has a
model in each of models.h and torch_models.py. The two sides must agree on the losses of the first
steps, each of which depends on all the gradients and updates before it.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

import torch_models
from harness import Arrays, Workload
from harness.comparison import compare
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Table
from harness.workload import SetUp
from networks import onnx_files, vision
from networks.primitives import primitives
from peers import pytorch, pytorch_loops

BATCHES = 8
CLASSES = 10


@dataclass
class Network:
    make_model: Callable[[], torch.nn.Module]
    #: That of a batch, which holds floats or numbers below `tokens`.
    shape: tuple[int, ...]
    tokens: int | None = None
    imported: bool = False
    learning_rate: float = 1e-3

    def inputs(self) -> Arrays:
        torch.manual_seed(0)
        random = np.random.default_rng(0)
        size = (BATCHES * self.shape[0], *self.shape[1:])
        weights = torch_models.weights(self.make_model())
        return {
            "inputs": (
                random.integers(self.tokens, size=size)
                if self.tokens
                else random.standard_normal(size, "f4")
            ),
            "labels": random.integers(CLASSES, size=size[0]),
            "batch_size": np.array(self.shape[0]),
            "learning_rate": np.array(self.learning_rate),
            **{name: weight.numpy() for name, weight in weights.items()},
        }


NETWORKS = {
    "mlp": Network(torch_models.mlp, (64, 784)),
    "lenet": Network(torch_models.lenet, (64, 1, 28, 28)),
    "resnet20": Network(torch_models.resnet20, (64, 3, 32, 32)),
    "transformer": Network(torch_models.transformer, (16, 128), tokens=1000),
    "lstm": Network(torch_models.lstm, (32, 64, 128)),
    # At the usual rate, PyTorch's own f32 and f64 can fail the check against each other.
    "mobilenet_v2": Network(
        partial(vision.mobilenet_v2, CLASSES), (16, 3, 96, 96), imported=True, learning_rate=1e-4
    ),
}


def workload(name: str, options: Options, try_compiling: bool = False) -> Workload:
    network = NETWORKS[name]
    on_pictures = len(network.shape) == 4
    eager = partial(pytorch.set_up, network.make_model, options.threads)
    setups: dict[str, SetUp] = {"PyTorch: eager": eager}
    if on_pictures:
        setups["PyTorch: channels_last"] = partial(eager, channels_last=True)
    if try_compiling:
        setups["PyTorch: torch.compile"] = partial(eager, channels_last=on_pictures, compiled=True)
    files = {}
    if network.imported:
        files["model"] = onnx_files.exported(
            f"{name}_with_norms", network.make_model, network.shape[1:], keep_norms=True
        )
    dtype = torch.int64 if network.tokens else torch.float32
    listing = partial(primitives, network.make_model, network.shape, training=True, dtype=dtype)
    return Workload(name, network.inputs, setups, 1e-3, entry=name, files=files, primitives=listing)


def gan_inputs() -> Arrays:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    return {
        "real": random.uniform(-1, 1, (BATCHES * 64, 3, 32, 32)).astype("f4"),
        "noise": random.standard_normal((BATCHES * 64, 100, 1, 1), "f4"),
        "batch_size": np.array(64),
        **{
            name: weight.numpy()
            for name, weight in torch_models.weights(pytorch_loops.gan()).items()
        },
    }


def recommender_inputs(users: int) -> Arrays:
    """So many batches that the rows of a large table do not stay in the cache."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    rows = 2048 * 1024
    weights = torch_models.weights(pytorch_loops.recommender(users))
    return {
        "user": random.integers(users, size=rows),
        "item": random.integers(pytorch_loops.ITEMS, size=rows),
        "labels": random.integers(2, size=rows).astype("f4"),
        "batch_size": np.array(1024),
        **{name: weight.numpy() for name, weight in weights.items()},
    }


def loops(options: Options) -> Iterator[Workload]:
    gan = partial(pytorch_loops.set_up_gan, options.threads)
    setups: dict[str, SetUp] = {
        "PyTorch: eager": gan,
        "PyTorch: channels_last": partial(gan, channels_last=True),
    }
    if not options.quick:
        setups["PyTorch: torch.compile"] = partial(gan, channels_last=True, compiled=True)
    yield Workload("dcgan", gan_inputs, setups, 1e-3)
    for updater, users in itertools.product(("sgd", "adam"), (10_000, 1_000_000)):
        sparse = partial(pytorch_loops.set_up_recommender, updater == "adam", options.threads)
        setups = {"PyTorch: sparse": sparse}
        if not options.quick:
            setups["PyTorch: sparse, torch.compile"] = partial(sparse, compiled=True)
        yield Workload(
            f"{updater}_recommender {users:,} rows",
            partial(recommender_inputs, users),
            setups,
            1e-3,
        )


def main() -> None:
    options = parse_options("training")
    pytorch.keep_freed_memory()
    legend = f"The ratio is the time of {pytorch.VERSION} over weft's."
    classifiers = (
        workload(name, options, try_compiling=not options.quick)
        for name in filter(options.selects, NETWORKS)
    )
    others = (each for each in loops(options) if options.selects(each.name))
    rows = (compare("training", each, options) for each in itertools.chain(classifiers, others))
    report(options, Table("Training step", legend), rows)


if __name__ == "__main__":
    main()
