"""A suite's command line, and the Markdown table that it prints."""

import argparse
import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean, median

from harness.comparison import Peer, Workload, compare


def cpu_name() -> str:
    text = Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))
    if "model name" not in fields:
        return platform.machine()
    # Virtual machines often give only the brand, so the numbers tell the generation.
    flags = fields.get("flags", "").split()
    vectors = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "no AVX2"
    numbers = f"family {fields.get('cpu family')}, model {fields.get('model')}"
    return f"{fields['model name']} ({numbers}, {vectors})"


def duration(seconds: float) -> str:
    if seconds >= 1e-3:
        return f"{seconds * 1e3:.2f} ms"
    return f"{seconds * 1e6:.2f} us"


def print_row(*cells: str) -> None:
    widths = (22, 10, 10, 8, 12, 0)
    padded = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
    print("|", " | ".join(padded), "|", flush=True)


def main(suite: str, peer: Peer, workloads: Sequence[Workload], threads: int | None = None) -> None:
    """Runs the suite. `threads` is the default of --threads; without it, every core is used."""
    parser = argparse.ArgumentParser(
        prog=f"tools/dev bench {suite}", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    cores = len(os.sched_getaffinity(0))
    parser.add_argument("--threads", type=int, default=threads or cores, help="for each side")
    parser.add_argument("--rounds", type=int, default=9, help="turns that each side takes")
    parser.add_argument("--seconds", type=float, default=0.3, help="length of a turn")
    parser.add_argument("--only", default="", help="run the workloads whose name holds this text")
    options = parser.parse_args()
    if min(options.threads, options.rounds, options.seconds) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")
    chosen = [workload for workload in workloads if options.only in workload.name]
    if not chosen:
        parser.error(f"--only matches none of: {', '.join(each.name for each in workloads)}")

    peer.set_threads(options.threads)
    print(f"{suite}: weft against {peer.name} on {cpu_name()}")
    print(f"threads: {options.threads}; medians of {options.rounds} alternating rounds\n")
    print_row("workload", "weft", "peer", "speed-up", "range", "peer's set-up")
    print_row(*["---"] * 6)
    speedups = []
    for workload in chosen:
        result = compare(suite, workload, options.threads, options.rounds, options.seconds)
        speedups.append(median(result.ratios))
        times = duration(median(result.weft)), duration(median(result.peer))
        spread = f"{min(result.ratios):.2f} to {max(result.ratios):.2f}"
        print_row(workload.name, *times, f"{speedups[-1]:.2f}", spread, result.setup)
    print(f"\ngeometric mean of the speed-ups: {geometric_mean(speedups):.2f}\n")
