"""PyTorch's DistributedDataParallel, over gloo on the loopback interface."""

import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection

import numpy as np
import torch

from harness import Arrays
from peers import pytorch


@dataclass
class Job:
    make_model: Callable[[], torch.nn.Module]
    #: As for `pytorch.set_up`. The batch size is that of all ranks together.
    arrays: Arrays
    ranks: int
    channels_last: bool

    def share(self, rank: int) -> Arrays:
        size = int(self.arrays["batch_size"]) // self.ranks
        own = np.arange(len(self.arrays["labels"])) // size % self.ranks == rank
        rows = {name: self.arrays[name][own] for name in ("inputs", "labels")}
        return {**self.arrays, **rows, "batch_size": np.array(size)}


def serve(job: Job, rank: int, store: str, pipe: Connection) -> None:
    """Sends its first losses, and then the seconds for each number of steps that it is sent."""
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[rank]])
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    pytorch.keep_freed_memory()
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=job.ranks)
    # Its fastest settings: no copies of the gradients, and no exchange of running statistics.
    wrap = partial(
        torch.nn.parallel.DistributedDataParallel,
        gradient_as_bucket_view=True,
        forward_sync_buffers=False,
    )
    contender = pytorch.set_up(job.make_model, 1, job.share(rank), job.channels_last, wrap=wrap)
    pipe.send(contender.results["losses"])
    while calls := pipe.recv():
        pipe.send(contender.seconds_for(calls))
    torch.distributed.destroy_process_group()


@dataclass
class Ranks:
    pipes: list[Connection]
    results: Arrays

    def seconds_for(self, calls: int) -> float:
        for pipe in self.pipes:
            pipe.send(calls)
        return max(float(pipe.recv()) for pipe in self.pipes)


@contextmanager
def start(job: Job) -> Iterator[Ranks]:
    """Each rank has one thread, on a core of its own."""
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder:
        pipes, processes = [], []
        for rank in range(job.ranks):
            ours, theirs = context.Pipe()
            arguments = (job, rank, f"{folder}/store", theirs)
            processes.append(context.Process(target=serve, args=arguments, daemon=True))
            processes[-1].start()
            theirs.close()
            pipes.append(ours)
        yield Ranks(pipes, {"losses": np.mean([pipe.recv() for pipe in pipes], axis=0)})
        for pipe in pipes:
            pipe.send(0)
        for process in processes:
            process.join()
