"""Starts one of the C++ programs and speaks the protocol of serve.cc."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.machine import PROGRAMS, resident_bytes
from harness.workload import Arrays, Workload


class Program:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    def ask(self, request: str) -> str:
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        print(request, file=self.process.stdin, flush=True)
        answer: str = self.process.stdout.readline()
        if not answer:
            sys.exit(f"weft's side ended with status {self.process.wait()} on '{request}'")
        return answer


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
def start(name: str, workload: Workload, inputs: Arrays, threads: int) -> Iterator[WeftSide]:
    """Sets the workload up in a new process of the program made from bench/NAME.cc."""
    pipe = subprocess.PIPE
    command = [PROGRAMS / f"bench_{name}"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True) as process,
    ):
        for link, target in workload.files.items():
            Path(folder, link).symlink_to(target)
        np.savez(Path(folder, "inputs.npz"), allow_pickle=False, **inputs)
        program = Program(process)
        program.ask("read")
        baseline = resident_bytes(process.pid)
        seconds = program.ask(f"prepare {workload.entry or workload.name.split()[0]} {threads}")
        with np.load(Path(folder, "results.npz")) as archive:
            results = dict(archive)
        yield WeftSide(program, results, baseline, float(seconds))
