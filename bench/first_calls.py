"""What a new shape costs: the first call at a length against the second."""

from collections.abc import Callable
from functools import partial

import numpy as np

import inference
from harness import Arrays, Workload, weft_side
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table
from networks import decoders, onnx_files

SHORTEST, LONGEST = 8, 256
#: The lengths that are not timed, since the first calls also pack the weights.
WARM_UP = 4


def tokens_to_decode() -> Arrays:
    tokens = np.random.default_rng(0).integers(1000, 20000, (1, 33))
    return {"prompt": tokens[:, :-1], "token": tokens[:, -1:]}


def tokens_to_classify() -> Arrays:
    random = np.random.default_rng(0)
    return {"input": random.integers(0, 1000, (16, LONGEST)), "labels": random.integers(0, 10, 16)}


def masked_steps() -> Arrays:
    random = np.random.default_rng(0)
    return {
        "input": random.standard_normal((32, LONGEST, 128), np.float32),
        "mask": (random.random((32, LONGEST)) < 0.9).astype(np.float32),
        "labels": random.integers(0, 10, 32),
    }


def minilm(name: str) -> Workload:
    inputs = partial(inference.sentences, 1, LONGEST)
    return Workload(name, inputs, {}, entry="call", files={"model": onnx_files.minilm()})


def smollm2(name: str) -> Workload:
    path = onnx_files.cached("smollm2", partial(decoders.export, "smollm2"))
    return Workload(name, tokens_to_decode, {}, entry="decode", files={"model": path})


WORKLOADS: dict[str, Callable[[str], Workload]] = {
    "minilm, a call": minilm,
    "smollm2, a token": smollm2,
    "transformer, a step": lambda name: Workload(name, tokens_to_classify, {}, entry="transformer"),
    "masked lstm, a step": lambda name: Workload(name, masked_steps, {}, entry="lstm"),
}


def measure(workload: Workload, options: Options) -> Row:
    count = 10 if options.quick else 100
    lengths = np.random.default_rng(0).permutation(np.arange(SHORTEST, LONGEST + 1))
    inputs = {**workload.inputs(), "lengths": lengths[: WARM_UP + count]}
    with weft_side.start("first_calls", workload, inputs, options.threads) as weft:
        weft.seconds_for(2 * WARM_UP)
        times = [[weft.seconds_for(1), weft.seconds_for(1)] for _ in range(count)]
    first, second = np.mean(times, axis=0).tolist()
    added = {"added": f"{first / second - 1:.1%}"}
    return Row(workload.name, {"first": first, "second": second}, [second / first], added)


def main() -> None:
    options = parse_options("first_calls")
    legend = "The ratio is the mean time at a known length over that at a new one."
    rows = (
        measure(make(name), options) for name, make in WORKLOADS.items() if options.selects(name)
    )
    report(options, Table("First calls", legend, shows_mean=False), rows)


if __name__ == "__main__":
    main()
