"""How the time to compile a plan grows with the graph."""

from statistics import median

import numpy as np

from harness import Workload, weft_side
from harness.comparison import FEWEST_ROUNDS, ratios
from harness.machine import wait_until_idle
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table

SMALL, LARGE = 1_000, 10_000


def measure(mode: str, options: Options) -> Row:
    workload = Workload(mode, dict, {})
    with (
        weft_side.start("compiling", workload, {"vertices": np.array(SMALL)}, options.threads) as a,
        weft_side.start("compiling", workload, {"vertices": np.array(LARGE)}, options.threads) as b,
    ):
        a.seconds_for(1)  # What a process does only once would flatter the ratio.
        small: list[float] = []
        large: list[float] = []
        for _ in range(min(options.rounds, FEWEST_ROUNDS)):
            for side, times in (a, small), (b, large):
                wait_until_idle([a.pid, b.pid])
                times.append(side.seconds_for(1))
    figures = {f"{SMALL:,} vertices": median(small), f"{LARGE:,} vertices": median(large)}
    return Row(mode, figures, [ratio * LARGE / SMALL for ratio in ratios(small, large)])


def main() -> None:
    options = parse_options("compiling")
    legend = (
        "The ratio is the time per vertex of the small graph over the large one's: 1 is linear."
    )
    rows = (measure(mode, options) for mode in filter(options.selects, ("inference", "training")))
    report(options, Table("Compiling a plan", legend), rows)


if __name__ == "__main__":
    main()
