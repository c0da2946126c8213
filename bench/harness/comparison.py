"""Checks and times one workload on both sides."""

import os
import statistics
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import weft_side
from harness.weft_side import Arrays as Arrays

type Timer = Callable[[int], float]


@dataclass
class Contender:
    """The peer, ready to be timed."""

    run: Callable[[], object]
    #: What must agree with weft's arrays of the same names.
    results: Arrays

    def seconds_for(self, calls: int) -> float:
        run = self.run
        start = time.perf_counter()
        for _ in range(calls):
            run()
        return time.perf_counter() - start


@dataclass
class Workload:
    #: Its first word is the key of the C++ side's entry.
    name: str
    #: Makes the data and weights that both sides start from.
    inputs: Callable[[], Arrays]
    #: The ways to set the peer up, by name. The fastest is the one compared.
    setups: Mapping[str, Callable[[Arrays], Contender]]
    #: The largest difference allowed in a result, relative to the peer's largest magnitude in it.
    tolerance: float = 1e-5


@dataclass
class Peer:
    name: str
    set_threads: Callable[[int], object]


@dataclass
class Comparison:
    """The seconds that one call took in each round."""

    setup: str
    weft: Sequence[float]
    peer: Sequence[float]

    @property
    def ratios(self) -> list[float]:
        return [peer / weft for peer, weft in zip(self.peer, self.weft, strict=True)]


def disagreement(ours: Arrays, theirs: Arrays, tolerance: float) -> str | None:
    if not theirs or ours.keys() != theirs.keys():
        return f"weft gave {sorted(ours)} and the peer gave {sorted(theirs)}"
    for name, expected in theirs.items():
        found = ours[name]
        if found.shape != expected.shape:
            return f"'{name}' has the shape {found.shape}, not {expected.shape}"
        wide = expected.astype(np.float64)
        difference = np.abs(found - wide).max(initial=0)
        if not difference <= tolerance * np.abs(wide).max(initial=0):  # NaN disagrees too.
            return f"'{name}' differs by {difference:.3g}:\n{found}\nagainst\n{expected}"
    return None


def has_running_thread(process: int) -> bool:
    for thread in Path(f"/proc/{process}/task").iterdir():
        try:
            state = (thread / "stat").read_text().rpartition(")")[2].split()[0]
        except OSError:  # The thread has ended.
            continue
        if state == "R" and int(thread.name) != threading.get_native_id():
            return True
    return False


def wait_until_idle(processes: Sequence[int]) -> None:
    """OpenMP's threads spin for a while after their work, which would slow the other side."""
    deadline = time.monotonic() + 10
    while any(map(has_running_thread, processes)):
        if time.monotonic() > deadline:
            sys.exit("idle threads keep spinning; unset OMP_WAIT_POLICY and KMP_BLOCKTIME")
        time.sleep(0.005)


def calls_lasting(seconds: float, timer: Timer) -> int:
    timer(1)
    calls = 1
    while (elapsed := timer(calls)) < seconds / 4:
        calls *= 2
    return max(1, round(calls * seconds / elapsed))


def take_turns(
    timers: Sequence[Timer], rounds: int, seconds: float, processes: Sequence[int]
) -> list[list[float]]:
    """For each timer, the seconds per call in each round."""
    calls = []
    for timer in timers:
        wait_until_idle(processes)
        calls.append(calls_lasting(seconds, timer))
    times: list[list[float]] = [[] for _ in timers]
    order = list(range(len(timers)))
    for _ in range(rounds):
        for side in order:
            wait_until_idle(processes)
            timers[side](1 + calls[side] // 10)  # Wakes its threads and refills the caches.
            times[side].append(timers[side](calls[side]) / calls[side])
        order.reverse()
    return times


def compare(
    suite: str, workload: Workload, threads: int, rounds: int, seconds: float
) -> Comparison:
    """Ends the program if any set-up of the peer disagrees with weft."""
    inputs = workload.inputs()
    with weft_side.start(suite) as weft:
        processes = [os.getpid(), weft.process.pid]
        results = weft.prepare(workload.name, threads, inputs)
        timers: dict[str, Timer] = {}
        for name, set_up in workload.setups.items():
            contender = set_up(inputs)
            if fault := disagreement(results, contender.results, workload.tolerance):
                sys.exit(f"{workload.name} ({name}): the results disagree: {fault}")
            timers[name] = contender.seconds_for
        best = next(iter(timers))
        if len(timers) > 1:
            trials = take_turns(list(timers.values()), 3, seconds, processes)
            best = min(zip(map(statistics.median, trials), timers, strict=True))[1]
        ours, theirs = take_turns([weft.seconds_for, timers[best]], rounds, seconds, processes)
    return Comparison(best, ours, theirs)
