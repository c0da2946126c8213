"""MiniLM from cold, on sentences of random length, against ONNX Runtime."""

import os
import time
from functools import partial

import numpy as np

import inference
from harness import Arrays, Workload, weft_side
from harness.comparison import require_agreement
from harness.machine import wait_until_idle
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table
from networks import onnx_files
from peers import onnx_runtime

SHORTEST, LONGEST = 8, 256
#: The first calls are part of setting up, and their results are compared.
CHECKED = 4
CALLS_PER_TURN = 50


def make_inputs(count: int) -> Arrays:
    lengths = np.random.default_rng(0).integers(SHORTEST, LONGEST + 1, count)
    return {**inference.sentences(1, LONGEST), "lengths": lengths, "checked": np.array(CHECKED)}


def measure(name: str, count: int, options: Options) -> Row:
    """Nothing is warmed up or repeated: each side's time is that of loading and of every call."""
    path = onnx_files.minilm()
    workload = Workload(
        name, partial(make_inputs, count), {}, 1e-4, "changing-lengths", {"model": path}
    )
    inputs = workload.inputs()
    with weft_side.start("inference", workload, inputs, options.threads) as weft:
        processes = [os.getpid(), weft.pid]
        wait_until_idle(processes)
        start = time.perf_counter()
        peer = onnx_runtime.set_up_for_changing_lengths(path, options.threads, inputs)
        totals = [weft.set_up_seconds, time.perf_counter() - start]
        require_agreement(workload, "ONNX Runtime", weft.results, peer.results)
        timers = list(enumerate([weft.seconds_for, peer.seconds_for]))
        for done in range(CHECKED, count, CALLS_PER_TURN):
            for side, timer in timers:
                wait_until_idle(processes)
                totals[side] += timer(min(CALLS_PER_TURN, count - done))
            timers.reverse()
    ours, theirs = totals
    return Row(name, {"weft": ours, "ONNX Runtime": theirs}, [theirs / ours])


def main() -> None:
    options = parse_options("shapes")
    count = 20 if options.quick else 2000
    names = filter(options.selects, [f"minilm, {count:,} lengths"])
    legend = f"The ratio is the total time of {onnx_runtime.VERSION} over weft's."
    rows = (measure(name, count, options) for name in names)
    report(options, Table("Changing shapes", legend), rows)


if __name__ == "__main__":
    main()
