"""Peak resident memory, each side in a process of its own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import inference
import training
from harness import Workload, fresh
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table, quantity
from peers import onnx_runtime, pytorch

#: After those of setting up. ONNX Runtime plans its memory at the second.
CALLS = 2


def measure(program: str, workload: Workload, options: Options) -> Row:
    (ours,), lives = fresh.take_turns(program, workload, options.threads, 1, CALLS)
    setup = min(lives, key=lambda name: lives[name][0].growth)
    (theirs,) = lives[setup]
    notes = {
        "weft's process": quantity(ours.peak, "bytes"),
        "peer's process": quantity(theirs.peak, "bytes"),
        "smallest set-up": setup,
    }
    figures: dict[str, float] = {"weft": ours.growth, "peer": theirs.growth}
    return Row(workload.name, figures, [theirs.growth / ours.growth], notes)


def rows(options: Options) -> Iterator[Row]:
    for name in filter(options.selects, ("resnet50 batch 1", "resnet50 batch 16")):
        workload = inference.workload(name, options)
        network, batch = inference.CASES[name]
        sizes = network.named_sizes(batch)
        static = partial(onnx_runtime.set_up, network.file(), options.threads, sizes)
        setups = {
            "ONNX Runtime: arena": static,
            "ONNX Runtime: no arena": partial(static, arena=False),
        }
        yield measure("inference", replace(workload, setups=setups), options)
    for name in ("resnet20", "transformer"):
        if options.selects(label := f"{name} training"):
            workload = replace(training.workload(name, options), name=label)
            yield measure("training", workload, options)


def main() -> None:
    options = parse_options("memory")
    legend = (
        f"The ratio is the growth of a process of {onnx_runtime.VERSION} or {pytorch.VERSION} over "
        "that of weft's."
    )
    report(options, Table("Peak memory", legend, unit="bytes", shows_mean=False), rows(options))


if __name__ == "__main__":
    main()
