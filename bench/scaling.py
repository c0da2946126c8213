"""weft on one thread against weft on several."""

from collections.abc import Iterator

import inference
import training
from harness.comparison import Variant, compare_variants
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table


def rows(options: Options) -> Iterator[Row]:
    one, several = Variant("one thread", 1), Variant(f"{options.threads} threads", options.threads)
    for name in training.NETWORKS:
        if options.selects(label := f"{name} training"):
            workload = training.workload(name, options)
            yield compare_variants("training", label, workload, one, several, options)
    for name, (_, batch) in inference.CASES.items():
        if batch == 1 and options.selects(name):
            workload = inference.workload(name, options)
            yield compare_variants("inference", name, workload, one, several, options)


def main() -> None:
    options = parse_options("scaling")
    legend = f"The ratio is weft's time on one thread over its time on {options.threads}."
    report(options, Table("Scaling with threads", legend), rows(options))


if __name__ == "__main__":
    main()
