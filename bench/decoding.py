"""A language model's tokens one by one, from an ONNX file with a past, against ONNX Runtime."""

from functools import partial

import numpy as np

from harness import Arrays, Workload
from harness.comparison import compare
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table
from networks import decoders, onnx_files
from peers import onnx_runtime

PROMPT = 32


def make_inputs(count: int) -> Arrays:
    tokens = np.random.default_rng(0).integers(1000, 20000, PROMPT + count)
    return {"prompt": tokens[None, :PROMPT], "tokens": tokens[PROMPT:, None, None]}


def measure(name: str, count: int, options: Options) -> Row:
    path = onnx_files.cached(name, partial(decoders.export, name))
    setups = {"ONNX Runtime: dynamic": partial(onnx_runtime.set_up_decoder, path, options.threads)}
    label = f"{name}, {count} tokens"
    workload = Workload(label, partial(make_inputs, count), setups, 1e-4, "decode", {"model": path})
    return compare("inference", workload, options)


def main() -> None:
    options = parse_options("decoding")
    count = 32 if options.quick else 256
    rows = (measure(name, count, options) for name in decoders.SOURCES if options.selects(name))
    legend = f"The ratio is the time of {onnx_runtime.VERSION} over weft's."
    report(options, Table("Decoding", legend), rows)


if __name__ == "__main__":
    main()
