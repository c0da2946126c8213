"""Measures a side in a process of its own, which has done nothing before."""

import os
import pickle
import subprocess
import sys
import time
from dataclasses import dataclass

from harness import weft_side
from harness.comparison import require_agreement
from harness.machine import ROOT, peak_resident_bytes, resident_bytes
from harness.workload import Arrays, SetUp, Workload


@dataclass
class Life:
    """What a process took after it had loaded its libraries and read its inputs."""

    results: Arrays
    set_up_seconds: float
    #: Resident bytes before setting up, and the most at any time.
    baseline: int
    peak: int

    @property
    def growth(self) -> int:
        return self.peak - self.baseline


def of_weft(program: str, workload: Workload, inputs: Arrays, threads: int, calls: int) -> Life:
    with weft_side.start(program, workload, inputs, threads) as weft:
        weft.seconds_for(calls)
        return Life(weft.results, weft.set_up_seconds, weft.baseline, peak_resident_bytes(weft.pid))


def of_peer(set_up: SetUp, inputs: Arrays, calls: int) -> Life:
    """The new process imports only the module that `set_up` comes from."""
    command = [sys.executable, "-E", "-s", "-c", "from harness import fresh; fresh.live()"]
    request = pickle.dumps(set_up) + pickle.dumps(inputs) + pickle.dumps(calls)
    life: Life = pickle.loads(subprocess.check_output(command, input=request, cwd=ROOT / "bench"))
    return life


def live() -> None:
    """The other end of `of_peer`."""
    set_up, inputs, calls = (pickle.load(sys.stdin.buffer) for _ in range(3))
    baseline = resident_bytes(os.getpid())
    start = time.perf_counter()
    contender = set_up(inputs)
    seconds = time.perf_counter() - start
    contender.seconds_for(calls)
    life = Life(contender.results, seconds, baseline, peak_resident_bytes(os.getpid()))
    pickle.dump(life, sys.stdout.buffer)


def take_turns(
    program: str, workload: Workload, threads: int, rounds: int, calls: int
) -> tuple[list[Life], dict[str, list[Life]]]:
    """Each round's process for weft, and by set-up. Each makes `calls` calls after setting up."""
    inputs = workload.inputs()
    ours: list[Life] = []
    theirs: dict[str, list[Life]] = {name: [] for name in workload.setups}
    for _ in range(rounds):
        ours.append(of_weft(program, workload, inputs, threads, calls))
        for name, set_up in workload.setups.items():
            theirs[name].append(of_peer(set_up, inputs, calls))
            require_agreement(workload, name, ours[-1].results, theirs[name][-1].results)
    return ours, theirs
