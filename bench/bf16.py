"""weft in bf16 against weft in f32, on a CPU that has instructions for bf16."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import inference
import training
from harness import Workload, weft_side
from harness.comparison import Variant, compare_variants
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table

#: The convolutional networks and the transformers.
NETWORKS = {"lenet", "resnet20", "resnet50", "mobilenet_v2", "transformer", "vit_b16", "minilm"}
#: bf16 keeps 8 bits, and the errors of many layers add up.
TOLERANCE = 0.05


def has_native_bf16() -> bool:
    with weft_side.start("inference", Workload("has-native-bf16", dict, {}), {}, 1) as weft:
        return bool(weft.results["answer"])


def rows(options: Options) -> Iterator[Row]:
    f32 = Variant("f32", options.threads)
    bf16 = Variant("bf16", options.threads, {"bf16": np.array(True)})
    cases = [(f"{name} training", name, "training") for name in training.NETWORKS]
    cases += [(name, name, "inference") for name in inference.CASES]
    is_native = has_native_bf16()
    for label, name, program in cases:
        if name.split()[0] not in NETWORKS or not options.selects(label):
            continue
        if is_native:
            suite = training if program == "training" else inference
            workload = replace(suite.workload(name, options), tolerance=TOLERANCE)
            yield compare_variants(program, label, workload, f32, bf16, options)
        else:
            yield Row(label, {}, [])


def main() -> None:
    options = parse_options("bf16")
    legend = (
        "The ratio is weft's time in f32 over its time in bf16. It takes native bf16 to measure."
    )
    report(options, Table("bf16", legend), rows(options))


if __name__ == "__main__":
    main()
