"""Starts a suite's C++ program and speaks the protocol of serve.cc."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

PROGRAMS = Path(__file__).resolve().parents[2] / "build" / "release" / "bin"

type Arrays = Mapping[str, NDArray[Any]]


@dataclass
class WeftSide:
    process: subprocess.Popen[str]
    folder: Path

    def prepare(self, name: str, threads: int, inputs: Arrays) -> Arrays:
        """Sets the workload up and returns its results."""
        np.savez(self.folder / "inputs.npz", allow_pickle=False, **inputs)
        self.ask(f"prepare {name.split()[0]} {threads}")
        with np.load(self.folder / "results.npz") as archive:
            return dict(archive)

    def seconds_for(self, calls: int) -> float:
        return float(self.ask(f"time {calls}"))

    def ask(self, request: str) -> str:
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        print(request, file=self.process.stdin, flush=True)
        answer: str = self.process.stdout.readline()
        if not answer:
            sys.exit(f"weft's side ended with status {self.process.wait()} on '{request}'")
        return answer


@contextmanager
def start(suite: str) -> Iterator[WeftSide]:
    pipe = subprocess.PIPE
    program = PROGRAMS / f"bench_{suite}"
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([program], cwd=folder, stdin=pipe, stdout=pipe, text=True) as process,
    ):
        yield WeftSide(process, Path(folder))
