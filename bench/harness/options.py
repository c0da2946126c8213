"""The command line that all suites share."""

import argparse
import os
import re
from dataclasses import dataclass


@dataclass
class Options:
    suite: str
    threads: int
    rounds: int
    seconds: float
    only: str
    quick: bool

    def selects(self, name: str) -> bool:
        return re.search(self.only, name) is not None


def parse_options(suite: str, threads: int | None = None, seconds: float = 0.2) -> Options:
    """The arguments are defaults. The manual's figures are for two threads, the usual number."""
    parser = argparse.ArgumentParser(
        prog=f"tools/dev bench {suite}", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    threads = threads or min(2, len(os.sched_getaffinity(0)))
    parser.add_argument("--threads", type=int, default=threads, help="for each side")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes")
    parser.add_argument("--seconds", type=float, default=seconds, help="length of a turn")
    parser.add_argument("--only", default="", help="run the rows whose name matches this pattern")
    parser.add_argument(
        "--quick", action="store_true", help="leave out torch.compile and most changing shapes"
    )
    options = Options(suite, **vars(parser.parse_args()))
    if not (options.threads > 0 and options.rounds > 0 and options.seconds > 0):
        parser.error("--threads, --rounds and --seconds must be positive")
    try:
        re.compile(options.only)
    except re.error as error:
        parser.error(f"--only is not a regular expression: {error}")
    return options
