"""weft's own kernels against oneDNN's primitives, in the same plans."""

from collections.abc import Iterator

import numpy as np

import inference
import training
from harness.comparison import Variant, compare_variants
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table


def rows(options: Options) -> Iterator[Row]:
    onednn = Variant("oneDNN", options.threads, {"onednn": np.array(True)})
    own = Variant("own", options.threads, {"own": np.array(True)})
    for name in training.NETWORKS:
        if options.selects(label := f"{name} training"):
            workload = training.workload(name, options)
            yield compare_variants("training", label, workload, onednn, own, options)
    for name, (_, batch) in inference.CASES.items():
        if batch == 1 and options.selects(name):
            workload = inference.workload(name, options)
            yield compare_variants("inference", name, workload, onednn, own, options)


def main() -> None:
    options = parse_options("own_kernels")
    legend = "The ratio is the time on oneDNN's primitives over that on weft's own kernels."
    report(options, Table("Own kernels", legend), rows(options))


if __name__ == "__main__":
    main()
