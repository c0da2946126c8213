"""Pretrained language models as ONNX files that take and give their past, as Optimum names it."""

from pathlib import Path

import torch
from torch import nn
from transformers import AutoModelForCausalLM, DynamicCache

SOURCES = {
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilgpt2": "distilbert/distilgpt2",
}


class WithPast(nn.Module):  # type: ignore[misc]
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        tokens, mask, positions, *past = inputs
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
            # `update` has joined them to an empty tensor, which would stay in the export.
            cache.layers[layer].keys, cache.layers[layer].values = keys, values
        result = self.model(
            tokens, attention_mask=mask, position_ids=positions, past_key_values=cache
        )
        return result.logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))


def export(name: str, path: Path, dynamo: bool = False) -> None:
    model = AutoModelForCausalLM.from_pretrained(SOURCES[name], dtype=torch.float32)
    config = model.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    shape = (2, heads, 5, config.hidden_size // config.num_attention_heads)
    caches = [f"{i}.{kind}" for i in range(config.num_hidden_layers) for kind in ("key", "value")]
    axes = {
        "input_ids": {0: "batch", 1: "time"},
        "attention_mask": {0: "batch", 1: "total"},
        "position_ids": {0: "batch", 1: "time"},
        **{f"past_key_values.{cache}": {0: "batch", 2: "past"} for cache in caches},
    }
    arguments = (
        torch.ones(2, 3, dtype=torch.int64),
        torch.ones(2, 8, dtype=torch.int64),
        torch.arange(5, 8).repeat(2, 1),
        *(torch.zeros(shape) for _ in caches),
    )
    torch.onnx.export(
        WithPast(model).eval(),
        arguments,
        path,
        input_names=list(axes),
        output_names=["logits", *(f"present.{cache}" for cache in caches)],
        dynamo=dynamo,
        dynamic_axes=None if dynamo else axes,
        dynamic_shapes=(tuple(axes.values()),) if dynamo else None,
        opset_version=18,
        verbose=False,
    )
