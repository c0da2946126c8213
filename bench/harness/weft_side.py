"""Starts one of the C++ programs and speaks the protocol of serve.cc."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from harness.machine import PROGRAMS, mpirun, resident_bytes
from harness.workload import Arrays, Workload


class Program:
    def __init__(self, process: subprocess.Popen[str], other_ranks: Sequence[IO[str]] = ()) -> None:
        """`other_ranks` are the inputs of those after the first."""
        self.process = process
        self.other_ranks = other_ranks

    def ask(self, request: str) -> str:
        """Every rank answers, and the slowest counts."""
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        ranks = [self.process.stdin, *self.other_ranks]
        for rank in ranks:
            print(request, file=rank, flush=True)
        answers: list[str] = [self.process.stdout.readline() for _ in ranks]
        if not all(answers):
            sys.exit(f"weft's side ended with status {self.process.wait()} on '{request}'")
        return max(answers, key=float) if self.other_ranks else answers[0]


@dataclass
class WeftSide:
    """A process that has set a workload up."""

    program: Program
    results: Arrays
    #: Its resident bytes when it had read the inputs, and the time that setting up then took.
    baseline: int
    set_up_seconds: float

    @property
    def pid(self) -> int:
        return self.program.process.pid

    def seconds_for(self, calls: int) -> float:
        return float(self.program.ask(f"time {calls}"))


@contextmanager
def start(
    name: str, workload: Workload, inputs: Arrays, threads: int, ranks: int = 1
) -> Iterator[WeftSide]:
    """Sets the workload up in a new process of the program made from bench/NAME.cc."""
    pipe = subprocess.PIPE
    command = [str(PROGRAMS / f"bench_{name}")]
    if ranks > 1:
        # mpirun gives its stdin to rank 0, so the others read named pipes.
        script = 'r=$OMPI_COMM_WORLD_RANK; [ "$r" = 0 ] || exec < "requests$r"; exec "$0"'
        command = [*mpirun(ranks), "sh", "-c", script, *command]
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        pipes = [Path(folder, f"requests{rank}") for rank in range(1, ranks)]
        for path in pipes:
            os.mkfifo(path)
        process = stack.enter_context(
            subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True)
        )
        # Opened for reading too, which does not wait for a rank that may have failed to start.
        others = [stack.enter_context(os.fdopen(os.open(path, os.O_RDWR), "w")) for path in pipes]
        for link, target in workload.files.items():
            Path(folder, link).symlink_to(target)
        np.savez(Path(folder, "inputs.npz"), allow_pickle=False, **inputs)
        program = Program(process, others)
        program.ask("read")
        baseline = resident_bytes(process.pid)
        seconds = program.ask(f"prepare {workload.entry or workload.name.split()[0]} {threads}")
        with np.load(Path(folder, "results.npz")) as archive:
            results = dict(archive)
        yield WeftSide(program, results, baseline, float(seconds))
