"""What a suite describes: a piece of work, and the ways in which peers can do it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

type Arrays = Mapping[str, NDArray[Any]]


@dataclass
class Contender:
    """A peer, ready to be timed."""

    run: Callable[[], object]
    #: What must agree with weft's arrays of the same names.
    results: Arrays

    def seconds_for(self, calls: int) -> float:
        run = self.run
        start = time.perf_counter()
        for _ in range(calls):
            run()
        return time.perf_counter() - start


type SetUp = Callable[[Arrays], Contender]


@dataclass
class Workload:
    name: str
    #: Makes the data and weights that all sides start from.
    inputs: Callable[[], Arrays]
    #: The ways to set the peers up, each named "PEER: SET-UP", or "SET-UP" if there is one peer.
    setups: Mapping[str, SetUp]
    #: The largest difference allowed in a result, relative to the peer's largest magnitude in it.
    tolerance: float = 1e-5
    #: The key of the C++ side's entry; by default, the first word of the name.
    entry: str = ""
    #: Files that the C++ side finds in its working folder, under these names.
    files: Mapping[str, Path] = field(default_factory=dict)
    #: Lists the work's convolutions and matrix products, as floor.cc takes them.
    primitives: Callable[[], Arrays] | None = None
    #: Gives the results that weft must agree with, where those of the timed set-ups may be wrong.
    reference: Callable[[Arrays], Arrays] | None = None


@dataclass
class Peer:
    name: str
    set_threads: Callable[[int], object]
