"""Two single-threaded ranks on ResNet-20, against one, and against PyTorch's two.

The two ranks must agree with PyTorch's on the losses of the first steps. One process cannot, since
its batch norms see the whole batch; training.py checks that one.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from statistics import median

import training
from harness import Workload, weft_side
from harness.comparison import Timer, ratios, require_agreement, take_turns
from harness.machine import has_mpi
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table
from peers import pytorch, pytorch_ddp

RANKS = 2
NETWORK = training.NETWORKS["resnet20"]


def rows(batch: int, options: Options) -> Iterator[Row]:
    network = replace(NETWORK, shape=(batch, *NETWORK.shape[1:]))
    workload = Workload("resnet20", network.inputs, {}, tolerance=1e-3)
    inputs = workload.inputs()
    with ExitStack() as stack:
        ours = stack.enter_context(weft_side.start("training", workload, inputs, 1, RANKS))
        alone = stack.enter_context(weft_side.start("training", workload, inputs, 1))
        timers: list[Timer] = [ours.seconds_for, alone.seconds_for]
        for channels_last in (False, True):
            job = pytorch_ddp.Job(network.make_model, inputs, RANKS, channels_last)
            theirs = stack.enter_context(pytorch_ddp.start(job))
            require_agreement(workload, "PyTorch", ours.results, theirs.results)
            timers.append(theirs.seconds_for)
        two, one, *peers = take_turns(timers, options.rounds, options.seconds, [os.getpid()])

    for rival, times in (("one rank", one), ("PyTorch", min(peers, key=median))):
        figures = {"two ranks": median(two), "other": median(times)}
        yield Row(f"batch {batch}, against {rival}", figures, ratios(times, two))


def main() -> None:
    options = parse_options("distributed", threads=1, seconds=1)
    if not has_mpi() or len(os.sched_getaffinity(0)) < RANKS:
        print(f"distributed: this needs a build with MPI, and {RANKS} cores", file=sys.stderr)
        return
    options.threads = 1
    legend = (
        "A step of ResNet-20. The ratio is the time of weft's one rank, or of the two of "
        f"{pytorch.VERSION}'s DistributedDataParallel, over that of weft's two."
    )
    batches = [batch for batch in (64, 128) if options.selects(f"batch {batch}")]
    found = (row for batch in batches for row in rows(batch, options))
    report(options, Table("Training on two ranks", legend, shows_mean=False), found)


if __name__ == "__main__":
    main()
