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

BATCH_SIZE = 64
BATCHES = 8
CLASSES = 10
CHECKED_STEPS = 3


def make_inputs(make_model: MakeModel, shape: tuple[int, ...]) -> Arrays:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    rows = BATCHES * BATCH_SIZE
    return {
        "inputs": random.standard_normal((rows, *shape), np.float32),
        "labels": random.integers(CLASSES, size=rows),
        "batch_size": np.array(BATCH_SIZE),
        **{name: weight.detach().numpy() for name, weight in make_model().named_parameters()},
    }


def set_up(make_model: MakeModel, channels_last: bool, fused: bool, arrays: Arrays) -> Contender:
    model = make_model()
    with torch.no_grad():
        for name, weight in model.named_parameters():
            weight.copy_(torch.from_numpy(arrays[name]))
    inputs = torch.from_numpy(arrays["inputs"])
    if channels_last:
        model = model.to(memory_format=torch.channels_last)
        inputs = inputs.to(memory_format=torch.channels_last)
    labels = torch.from_numpy(arrays["labels"])
    batches = itertools.cycle(zip(inputs.split(BATCH_SIZE), labels.split(BATCH_SIZE), strict=True))
    updater = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=fused, foreach=not fused)

    def step() -> float:
        x, y = next(batches)
        updater.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        updater.step()
        return float(loss.item())

    return Contender(step, {"losses": np.array([step() for _ in range(CHECKED_STEPS)])})


def workload(make_model: MakeModel, *shape: int) -> Workload:
    layouts = {"": False, "channels_last, ": True} if len(shape) == 3 else {"": False}
    setups = {
        f"{layout}{updater} AdamW": partial(set_up, make_model, channels_last, updater == "fused")
        for layout, channels_last in layouts.items()
        for updater in ("fused", "foreach")
    }
    return Workload(make_model.__name__, partial(make_inputs, make_model, shape), setups, 1e-3)


def tune_pytorch() -> None:
    """Spares PyTorch denormals, and the page faults of giving memory back after every step."""
    torch.set_flush_denormal(True)
    m_trim_threshold, m_mmap_max = -1, -4
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(m_trim_threshold, 2**31 - 1)
    mallopt(m_mmap_max, 0)


WORKLOADS = [
    workload(torch_models.mlp, 784),
    workload(torch_models.lenet, 1, 28, 28),
    workload(torch_models.resnet20, 3, 32, 32),
]

if __name__ == "__main__":
    tune_pytorch()
    main("training", Peer(f"PyTorch {torch.__version__}", torch.set_num_threads), WORKLOADS)
