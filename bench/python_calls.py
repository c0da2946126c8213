"""What a call from Python adds to one from C++, on a model that computes next to nothing."""

import importlib
import json
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime

from harness.machine import PROGRAMS
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table, quantity


def install(folder: Path) -> None:
    dev = Path(__file__).parents[1] / "tools" / "dev"
    wheel = subprocess.check_output([dev, "wheel", "3.12"], text=True).strip()
    subprocess.check_call(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, wheel]
    )
    sys.path.insert(0, str(folder))


def seconds_of(call: Callable[[], object]) -> float:
    return median(timeit.repeat(call, number=1000, repeat=31)) / 1000


def rows(folder: Path, options: Options) -> Iterator[Row]:
    weft = importlib.import_module("weft")
    g = weft.GraphBuilder()
    file = folder / "tiny.onnx"
    weft.save(g.build([g.add("y", weft.Dense(4), g.input("x", ["batch", 4]))]), file)
    x = np.ones((1, 4), np.float32)
    feed = {"x": x}
    model, ours, theirs = (
        weft.Model(weft.load(file)),
        weft.InferenceSession(file),
        onnxruntime.InferenceSession(file),
    )
    bench = [
        str(PROGRAMS / "weft"),
        "bench",
        str(file),
        "--json",
        "--seconds",
        str(options.seconds),
    ]
    for name, call in (
        ("Model.run", lambda: model.run(x)),
        ("InferenceSession.run", lambda: ours.run(None, feed)),
    ):
        rounds = [
            (
                json.loads(subprocess.check_output(bench))["median_ms"] / 1000,
                seconds_of(call),
                seconds_of(lambda: theirs.run(None, feed)),
            )
            for _ in range(options.rounds)
        ]
        figures = dict(
            zip(
                ("from C++", "from Python", "ONNX Runtime"),
                map(float, np.median(rounds, 0)),
                strict=True,
            )
        )
        added = median(python - cpp for cpp, python, _ in rounds)
        yield Row(
            name,
            figures,
            [peer / python for _, python, peer in rounds],
            {"added": quantity(added, "seconds")},
        )


def main() -> None:
    options = parse_options("python_calls")
    with tempfile.TemporaryDirectory() as folder:
        install(Path(folder))
        legend = "The ratio is the time of onnxruntime's call over weft's, both from Python."
        report(
            options,
            Table("Calls from Python", legend, shows_mean=False),
            rows(Path(folder), options),
        )


if __name__ == "__main__":
    main()
