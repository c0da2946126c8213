"""The time to load ResNet-50 and get its first result, in new processes, against ONNX Runtime."""

import subprocess
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import inference
from harness import fresh
from harness.comparison import against_the_best
from harness.machine import PROGRAMS
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table, quantity
from peers import onnx_runtime

#: The ending of the file that weft loads.
CASES = {"resnet50 from .onnx": ".onnx", "resnet50 from .weft": ".weft"}
DEFAULT = "ONNX Runtime: default"


def measure(name: str, options: Options) -> Row:
    ending = CASES[name]
    workload = inference.workload("resnet50 batch 1", options)
    onnx = path = workload.files["model"]
    set_up = partial(onnx_runtime.set_up, onnx, options.threads, {})
    setups = {
        DEFAULT: set_up,
        "ONNX Runtime: unoptimised": partial(set_up, optimize=False),
    }
    with tempfile.TemporaryDirectory() as folder:
        if ending != onnx.suffix:
            path = Path(folder, f"model{ending}")
            subprocess.run([PROGRAMS / "weft", "convert", onnx, path], check=True)
        workload = replace(workload, setups=setups, files={"model": path})
        ours, theirs = fresh.take_turns("inference", workload, options.threads, options.rounds, 0)
    times = {setup: [life.set_up_seconds for life in lives] for setup, lives in theirs.items()}
    row = against_the_best(name, [life.set_up_seconds for life in ours], times)
    row.notes["its default set-up"] = quantity(median(times[DEFAULT]), "seconds")
    return row


def main() -> None:
    options = parse_options("start")
    legend = f"The ratio is the time of {onnx_runtime.VERSION}, from .onnx, over weft's."
    rows = (measure(name, options) for name in filter(options.selects, CASES))
    report(options, Table("Load and first result", legend, shows_mean=False), rows)


if __name__ == "__main__":
    main()
