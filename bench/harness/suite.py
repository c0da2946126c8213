"""Runs a suite: prints its rows as they are measured, and records them."""

import sys
from collections.abc import Iterable, Sequence
from datetime import date

from harness.comparison import compare
from harness.machine import FIGURES, cpu_name
from harness.options import Options, parse_options
from harness.table import Row, Table, closing, opening, row_lines, save_table
from harness.workload import Peer, Workload


def report(options: Options, table: Table, rows: Iterable[Row]) -> None:
    """A run of part of the suite does not replace the figures of a whole one."""
    table.machine = f"{cpu_name()}, {options.threads} thread{'s' * (options.threads > 1)}"
    table.run = f"{date.today()}, `--rounds {options.rounds} --seconds {options.seconds}`"
    for index, row in enumerate(rows):
        table.rows.append(row)
        if index == 0:
            print(opening(table))
        print(*row_lines(table, index), sep="\n", flush=True)
    if not table.rows:
        print(f"{options.suite}: no row matches '{options.only}'", file=sys.stderr)
        return
    print(closing(table), flush=True)
    if not options.only and not options.quick:
        save_table(FIGURES, options.suite, table)


def main(
    suite: str,
    peer: Peer,
    workloads: Sequence[Workload],
    threads: int | None = None,
    seconds: float = 0.2,
) -> None:
    """Compares bench/SUITE.cc with one peer. `threads` and `seconds` are the options' defaults."""
    options = parse_options(suite, threads, seconds)
    peer.set_threads(options.threads)
    legend = f"The ratio is the time of {peer.name} over weft's."
    rows = (compare(suite, each, options) for each in workloads if options.selects(each.name))
    report(options, Table(suite.capitalize(), legend), rows)
