"""A LoRA step of SmolLM2-135M on 4 x 128 tokens, against PyTorch with peft: time and memory."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np

import memory
from harness import Arrays, Workload
from harness.comparison import compare
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table, quantity
from networks import hub
from peers import peft_lora, pytorch

PRODUCTS = ["mlp.gate", "mlp.up", "mlp.down", *(f"self_attn.{letter}" for letter in "qkvo")]


def make_inputs() -> Arrays:
    config = json.loads((hub.folder(hub.SMOLLM) / "config.json").read_text())
    random = np.random.default_rng(0)
    tokens = random.integers(1000, 20000, (4, 129))
    arrays = {"tokens": tokens[:, :-1].copy(), "labels": tokens[:, 1:].copy()}
    for layer in range(config["num_hidden_layers"]):
        for product in PRODUCTS:
            width = config["intermediate_size" if product == "mlp.down" else "hidden_size"]
            start = random.uniform(-1, 1, (8, width)) / np.sqrt(width)
            arrays[f"model.layers.{layer}.{product}_proj.weight.lora_A"] = start.astype("f4")
    return arrays


def rows(options: Options) -> Iterator[Row]:
    folder = hub.model(hub.SMOLLM)
    setups = {"PyTorch: peft": partial(peft_lora.set_up, folder, options.threads)}
    workload = Workload("a step", make_inputs, setups, 1e-3, "adapt", {"model": folder})
    small = Workload("a step", make_inputs, {}, entry="adapt", files={"model": hub.for_weft(4)})
    growth = memory.measure("text", workload, options)
    pytorch.keep_freed_memory()
    row = compare("text", workload, options, {"weft on 4 bits": small})
    row.notes = {
        f"{side}'s memory": quantity(size, "bytes") for side, size in growth.figures.items()
    }
    yield row


def main() -> None:
    options = parse_options("lora", seconds=1)
    legend = f"The ratio is the time of {peft_lora.VERSION} over weft's."
    report(options, Table("LoRA", legend), rows(options))


if __name__ == "__main__":
    main()
