"""One call of a quantised ONNX model, against the faster of ONNX Runtime and OpenVINO."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import inference
from harness import Workload
from harness.comparison import compare
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table
from networks import quantized_files
from peers import onnx_runtime, open_vino

#: A step that rounds the other way spreads through the later layers. The two peers differ from each
#: other by up to 7% of the largest result on these files.
TOLERANCE = 0.12


@dataclass
class Quantized:
    #: The name of its original among the networks of the inference suite.
    original: str
    form: str
    make_file: Callable[[inference.Network], Path]


def calibrated(network: inference.Network) -> Path:
    return quantized_files.calibrated(network.name, network.file, network.inputs(16))


MODELS = [
    Quantized("resnet50", "int8", calibrated),
    Quantized("mobilenet_v2", "int8", calibrated),
    Quantized("minilm", "int8", lambda _: quantized_files.minilm_int8()),
    Quantized("minilm", "int4", lambda _: quantized_files.minilm_int4()),
]
CASES = {
    f"{model.original} {model.form} batch {batch}": (model, batch)
    for model in MODELS
    for batch in inference.BATCH_SIZES
}


def measure(name: str, options: Options) -> Row:
    model, batch = CASES[name]
    network, _ = inference.CASES[f"{model.original} batch {batch}"]
    path = model.make_file(network)
    setups = inference.peer_setups(path, network.named_sizes(batch), options.threads)
    inputs = partial(network.inputs, batch)
    exact = partial(onnx_runtime.results_of_exact_sums, path)
    workload = Workload(name, inputs, setups, TOLERANCE, "call", {"model": path}, reference=exact)
    original = replace(workload, files={"model": network.file()})
    return compare("inference", workload, options, {"weft in f32": original})


def main() -> None:
    options = parse_options("quantized")
    peers = f"{onnx_runtime.VERSION} and {open_vino.VERSION}"
    legend = f"The ratio is the time of the faster of {peers} over weft's, on the same file."
    rows = (measure(name, options) for name in filter(options.selects, CASES))
    report(options, Table("Quantised inference", legend), rows)


if __name__ == "__main__":
    main()
