"""PyTorch, training with fused AdamW."""

import ctypes
import itertools
import os
from collections.abc import Callable

import numpy as np
import torch
import torch._dynamo  # Any optimizer imports it, which should not count as memory for training.

import torch_models
from harness import Arrays, Contender
from harness.machine import CACHE

VERSION = f"PyTorch {torch.__version__}"
#: As kCheckedSteps in training.cc.
CHECKED_STEPS = 3

os.environ["TORCHINDUCTOR_CACHE_DIR"] = str((CACHE / "inductor").resolve())


def keep_freed_memory() -> None:
    """Spares PyTorch the page faults of giving memory back after every step."""
    m_trim_threshold, m_mmap_max = -1, -4
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(m_trim_threshold, 2**31 - 1)
    mallopt(m_mmap_max, 0)


def set_up(
    make_model: Callable[[], torch.nn.Module],
    threads: int,
    arrays: Arrays,
    channels_last: bool = False,
    compiled: bool = False,
    wrap: Callable[[torch.nn.Module], torch.nn.Module] = lambda model: model,
) -> Contender:
    """Steps on the batches of "inputs" and "labels" in turn, from the given parameters."""
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    model = make_model()
    for name, weight in torch_models.weights(model).items():
        weight.copy_(torch.from_numpy(arrays[name]))
    inputs = torch.from_numpy(arrays["inputs"])
    if channels_last:
        model = model.to(memory_format=torch.channels_last)
        inputs = inputs.to(memory_format=torch.channels_last)
    model = wrap(model)
    labels = torch.from_numpy(arrays["labels"])
    size = int(arrays["batch_size"])
    batches = itertools.cycle(zip(inputs.split(size), labels.split(size), strict=True))
    updater = torch.optim.AdamW(model.parameters(), lr=float(arrays["learning_rate"]), fused=True)

    def loss_of(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(model(x), y)

    if compiled:
        torch.compiler.reset()  # Or each call would first try the code of the earlier models.
    forward = torch.compile(loss_of, dynamic=False) if compiled else loss_of

    def step() -> float:
        updater.zero_grad()
        loss = forward(*next(batches))
        loss.backward()
        updater.step()
        return float(loss.item())

    return Contender(step, {"losses": np.array([step() for _ in range(CHECKED_STEPS)])})
