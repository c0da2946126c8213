"""One training step (forward, cross-entropy, backward, AdamW) against eager PyTorch.

A workload is a line of WORKLOADS, a line in training.cc, and a model in each of models.h and
torch_models.py. The two sides must agree on the losses of the first steps, each of which depends
on all the gradients and updates before it.
"""

import ctypes
import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

import torch_models
from harness import Arrays, Contender, Peer, Workload, main

type MakeModel = Callable[[], torch.nn.Module]

BATCHES = 8
CLASSES = 10
CHECKED_STEPS = 3


def make_inputs(make_model: MakeModel, shape: tuple[int, ...], tokens: int | None) -> Arrays:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    size = (BATCHES * shape[0], *shape[1:])
    inputs = random.integers(tokens, size=size) if tokens else random.standard_normal(size, "f4")
    return {
        "inputs": inputs,
        "labels": random.integers(CLASSES, size=size[0]),
        "batch_size": np.array(shape[0]),
        **{name: weight.numpy() for name, weight in torch_models.weights(make_model()).items()},
    }


def set_up(make_model: MakeModel, channels_last: bool, fused: bool, arrays: Arrays) -> Contender:
    model = make_model()
    for name, weight in torch_models.weights(model).items():
        weight.copy_(torch.from_numpy(arrays[name]))
    inputs = torch.from_numpy(arrays["inputs"])
    if channels_last:
        model = model.to(memory_format=torch.channels_last)
        inputs = inputs.to(memory_format=torch.channels_last)
    labels = torch.from_numpy(arrays["labels"])
    batches = itertools.cycle(zip(inputs.chunk(BATCHES), labels.chunk(BATCHES), strict=True))
    updater = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=fused, foreach=not fused)

    def step() -> float:
        x, y = next(batches)
        updater.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        updater.step()
        return float(loss.item())

    return Contender(step, {"losses": np.array([step() for _ in range(CHECKED_STEPS)])})


def workload(make_model: MakeModel, *shape: int, tokens: int | None = None) -> Workload:
    """`shape` is that of a batch, which holds floats or numbers below `tokens`."""
    layouts = {"": False, "channels_last, ": True} if len(shape) == 4 else {"": False}
    setups = {
        f"{layout}{updater} AdamW": partial(set_up, make_model, channels_last, updater == "fused")
        for layout, channels_last in layouts.items()
        for updater in ("fused", "foreach")
    }
    inputs = partial(make_inputs, make_model, shape, tokens)
    return Workload(make_model.__name__, inputs, setups, 1e-3)


def tune_pytorch() -> None:
    """Spares PyTorch denormals, and the page faults of giving memory back after every step."""
    torch.set_flush_denormal(True)
    m_trim_threshold, m_mmap_max = -1, -4
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(m_trim_threshold, 2**31 - 1)
    mallopt(m_mmap_max, 0)


WORKLOADS = [
    workload(torch_models.mlp, 64, 784),
    workload(torch_models.lenet, 64, 1, 28, 28),
    workload(torch_models.resnet20, 64, 3, 32, 32),
    workload(torch_models.transformer, 16, 128, tokens=1000),
    workload(torch_models.lstm, 32, 64, 128),
]

if __name__ == "__main__":
    tune_pytorch()
    main("training", Peer(f"PyTorch {torch.__version__}", torch.set_num_threads), WORKLOADS)
