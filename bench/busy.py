"""Training and inference beside other programs that keep every core busy."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from statistics import median

import inference
import training
from harness import Workload, weft_side
from harness.comparison import against_the_best, ratios, require_agreement, take_turns
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table
from peers import pytorch

TRAINED = ("mlp", "resnet20", "lstm")
RUN = ("mlp", "mobilenet_v2", "resnet50", "minilm", "lstm")


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            command = [sys.executable, "-c", "while True: pass"]
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        yield


def measure(program: str, name: str, workload: Workload, options: Options) -> Row:
    inputs = workload.inputs()
    with (
        weft_side.start(program, workload, inputs, options.threads) as weft,
        weft_side.start(program, workload, inputs, 1) as alone,
    ):
        timers = [weft.seconds_for, alone.seconds_for]
        for setup, set_up in workload.setups.items():
            contender = set_up(inputs)
            require_agreement(workload, setup, weft.results, contender.results)
            timers.append(contender.seconds_for)
        with busy_processes(options.threads):
            processes = [os.getpid(), weft.pid, alone.pid]
            ours, one, *theirs = take_turns(timers, options.rounds, options.seconds, processes)
    row = against_the_best(name, ours, dict(zip(workload.setups, theirs, strict=True)))
    own = row.figures.pop("weft")
    peer = min(row.figures, key=lambda name: row.figures[name])
    row.figures = {"weft": own, "one thread": median(one), "best peer": row.figures[peer]}
    row.notes = {"weft / one thread": f"{median(ratios(ours, one)):.2f}", "which is": peer}
    return row


def rows(options: Options) -> Iterator[Row]:
    for name in TRAINED:
        if options.selects(label := f"{name} training"):
            yield measure("training", label, training.workload(name, options), options)
    for name in RUN:
        if options.selects(label := f"{name} batch 1"):
            yield measure("inference", label, inference.workload(label, options), options)


def main() -> None:
    options = parse_options("busy", seconds=0.4)
    pytorch.keep_freed_memory()
    legend = "One busy process runs for each thread. The ratio is the best peer's time over weft's."
    report(options, Table("On a busy machine", legend), rows(options))


if __name__ == "__main__":
    main()
