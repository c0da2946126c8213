"""The time and peak memory of `weft run` on tables of a million rows and of ten million."""

# A child's peak memory counts from its parent's, so this imports nothing large.
import argparse
import os
import random
import sys
import tempfile
import time
from pathlib import Path

WEFT = Path(__file__).resolve().parents[1] / "build" / "release" / "bin" / "weft"
BLOCK_ROWS = 10_000


def write_table(path: Path, blocks: int) -> None:
    draw = random.Random(0)
    rows = []
    for row in range(BLOCK_ROWS):
        numbers = ",".join(f"{draw.gauss(0, 100):.2f}" for _ in range(8))
        town = draw.choice(["Berlin", "Lyon", "Porto", "Zürich"])
        rows.append(f"r{row},{numbers},{town},{draw.choice(['yes', 'no'])}\n")
    block = "".join(rows).encode()
    with path.open("wb") as file:
        file.write(b"ref,a,b,c,d,e,f,g,h,town,sold\n")
        for _ in range(blocks):
            file.write(block)


def run_weft(*words: str | Path) -> tuple[float, float]:
    """The seconds that it took, and its peak memory in MB."""
    start = time.perf_counter()
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    process = os.posix_spawn(WEFT, (WEFT, *words), os.environ, file_actions=quiet)
    _, status, usage = os.wait4(process, 0)
    if status != 0:
        sys.exit(f"weft {words[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev bench scoring", description=__doc__)
    parser.add_argument("--threads", default="1", help="for weft (default: 1)")
    # `tools/dev bench` gives every suite the same options.
    options, _ = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        table, model, scores = (Path(folder, name) for name in ("t.csv", "m.weft", "scores.csv"))
        write_table(table, 1)
        run_weft("new", "--data", table, "--target", "sold", "--id", "ref", "-o", model)
        print(f"scoring: `weft run` from CSV to CSV, with an MLP; threads: {options.threads}\n")
        print("| rows | file | time | peak memory |\n| --- | --- | --- | --- |")
        for rows in (1_000_000, 10_000_000):
            write_table(table, rows // BLOCK_ROWS)
            seconds, megabytes = run_weft(
                "run", model, table, "--id", "ref", "--threads", options.threads, "-o", scores
            )
            with scores.open("rb") as file:
                if sum(1 for _ in file) != rows + 1:
                    sys.exit(f"weft run did not write a header and {rows} rows")
            size = table.stat().st_size / 1e6
            print(
                f"| {rows:,} | {size:.0f} MB | {seconds:.2f} s | {megabytes:.0f} MB |", flush=True
            )


if __name__ == "__main__":
    main()
