"""Checks that the sides agree, and times them in turns."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from harness import weft_side
from harness.machine import wait_until_idle
from harness.options import Options
from harness.table import Row
from harness.workload import Arrays, Workload

#: Makes so many calls, and returns the seconds that they took.
type Timer = Callable[[int], float]

FEWEST_ROUNDS = 3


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


def require_agreement(workload: Workload, setup: str, ours: Arrays, theirs: Arrays) -> None:
    if fault := disagreement(ours, theirs, workload.tolerance):
        sys.exit(f"{workload.name} ({setup}): the results disagree: {fault}")


def calls_lasting(seconds: float, timer: Timer) -> int:
    calls = 1
    while (elapsed := timer(calls)) < seconds / 4:
        calls *= 2
    return max(1, round(calls * seconds / elapsed))


def take_turns(
    timers: Sequence[Timer], rounds: int, seconds: float, processes: Sequence[int]
) -> list[list[float]]:
    """For each timer, the seconds per call in each round. Slow work gets fewer rounds."""
    first = []
    for timer in timers:
        wait_until_idle(processes)
        first.append(timer(1))
    rounds = min(rounds, max(FEWEST_ROUNDS, int(2 * rounds * seconds / min(first))))
    if min(first) > seconds:  # Those calls were a whole round.
        calls, times = [1] * len(timers), [[elapsed] for elapsed in first]
    else:
        calls, times = [], [[] for _ in timers]
        for timer in timers:
            wait_until_idle(processes)
            calls.append(calls_lasting(seconds, timer))

    sides = range(len(timers))
    for turn in range(len(times[0]), rounds):
        for side in reversed(sides) if turn % 2 else sides:
            wait_until_idle(processes)
            if calls[side] > 1:
                timers[side](1 + calls[side] // 10)  # Wakes its threads and refills the caches.
            times[side].append(timers[side](calls[side]) / calls[side])
    return times


def ratios(theirs: Sequence[float], ours: Sequence[float]) -> list[float]:
    return [their / our for their, our in zip(theirs, ours, strict=True)]


def against_the_best(name: str, ours: Sequence[float], theirs: Mapping[str, list[float]]) -> Row:
    """Takes each round's figure, for weft and by set-up. Shows each peer at its lowest."""
    ranked = sorted(theirs, key=lambda setup: median(theirs[setup]))
    figures = {"weft": median(ours)}
    for setup, values in theirs.items():
        peer = setup.rpartition(": ")[0] or "peer"
        figures[peer] = min(median(values), figures.get(peer, np.inf))
    notes = {"best set-up": ranked[0]} if len(ranked) > 1 else {}
    return Row(name, figures, ratios(theirs[ranked[0]], ours), notes=notes)


def compare(
    program: str, workload: Workload, options: Options, others: Mapping[str, Workload] | None = None
) -> Row:
    """Times weft, every set-up and the floor. Ends the program if a set-up disagrees with weft.

    `others` are further work for weft on the same inputs, whose times are only shown.
    """
    inputs = workload.inputs()
    with ExitStack() as stack:
        weft = stack.enter_context(weft_side.start(program, workload, inputs, options.threads))
        processes = [os.getpid(), weft.pid]
        timers: dict[str, Timer] = {"weft": weft.seconds_for}
        if workload.reference:
            require_agreement(workload, "reference", weft.results, workload.reference(inputs))
        for name, set_up in workload.setups.items():
            contender = set_up(inputs)
            if not workload.reference:
                require_agreement(workload, name, weft.results, contender.results)
            timers[name] = contender.seconds_for
        if workload.primitives:
            bare = Workload("primitives", workload.primitives, {})
            side = weft_side.start("floor", bare, bare.inputs(), options.threads)
            floor = stack.enter_context(side)
            processes.append(floor.pid)
            timers["floor"] = floor.seconds_for
        for name, other in (others or {}).items():
            beside = stack.enter_context(weft_side.start(program, other, inputs, options.threads))
            processes.append(beside.pid)
            timers[name] = beside.seconds_for
        turns = take_turns(list(timers.values()), options.rounds, options.seconds, processes)

    times = dict(zip(timers, turns, strict=True))
    row = against_the_best(workload.name, times["weft"], {n: times[n] for n in workload.setups})
    row.figures |= {name: median(times[name]) for name in others or {}}
    if workload.primitives:
        row.figures["floor"] = median(times["floor"])
        distance = median(ratios(times["weft"], times["floor"]))
        row.notes = {"weft / floor": f"{distance:.2f}"} | row.notes
    return row


@dataclass
class Variant:
    """A way to run weft."""

    name: str
    threads: int
    #: Further arrays for the C++ side.
    settings: Arrays = field(default_factory=dict)


def compare_variants(
    program: str, name: str, workload: Workload, base: Variant, other: Variant, options: Options
) -> Row:
    """Times weft against itself. The ratio is the time of `base` over that of `other`."""
    inputs = workload.inputs()
    with (
        weft_side.start(program, workload, {**inputs, **base.settings}, base.threads) as a,
        weft_side.start(program, workload, {**inputs, **other.settings}, other.threads) as b,
    ):
        require_agreement(workload, other.name, b.results, a.results)
        timers = [a.seconds_for, b.seconds_for]
        first, second = take_turns(timers, options.rounds, options.seconds, [a.pid, b.pid])
    return Row(name, {base.name: median(first), other.name: median(second)}, ratios(first, second))
