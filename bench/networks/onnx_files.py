"""Exports or fetches each ONNX model once, and keeps it under build/."""

import hashlib
import shutil
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import torch

from harness.machine import CACHE, ROOT

SOURCES = (
    "networks/onnx_files.py",
    "networks/vision.py",
    "networks/branching.py",
    "networks/decoders.py",
    "networks/quantized_files.py",
    "torch_models.py",
)


def cached(name: str, write: Callable[[Path], object]) -> Path:
    """Writes the file unless today's sources already have."""
    path = CACHE / f"{name}.onnx"
    stamp = path.with_suffix(".sources")
    sources = b"".join((ROOT / "bench" / source).read_bytes() for source in SOURCES)
    digest = hashlib.sha256(sources).hexdigest()
    if not (path.exists() and stamp.exists() and stamp.read_text() == digest):
        print(f"making {path.relative_to(ROOT)}", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        write(draft)
        draft.replace(path)
        stamp.write_text(digest)
    return path


@torch.no_grad()  # type: ignore[untyped-decorator]
def learn_statistics(model: torch.nn.Module, batch: torch.Tensor) -> None:
    """Gives batch norms the statistics of this batch, so that activations keep their scale."""
    norms = [module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1
    if norms:
        model.train()(batch)
    for norm in norms:
        norm.momentum = 0.1


def exported(
    name: str,
    make_model: Callable[[], torch.nn.Module],
    example: tuple[int, ...],
    keep_norms: bool = False,
) -> Path:
    """The model with seeded weights, from "input" [batch_size, *example] to "output"."""

    def write(path: Path) -> None:
        torch.manual_seed(0)
        model = make_model()
        learn_statistics(model, torch.randn(4, *example))
        # The tracing exporter keeps an LSTM whole, and it made most models that are published.
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                model.eval(),
                (torch.randn(1, *example),),
                path,
                dynamo=False,
                opset_version=17,
                do_constant_folding=not keep_norms,
                input_names=["input"],
                output_names=["output"],
                dynamic_axes={"input": {0: "batch_size"}, "output": {0: "batch_size"}},
            )

    return cached(name, write)


def minilm() -> Path:
    """all-MiniLM-L6-v2, as it is published."""

    def write(path: Path) -> None:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)

    return cached("minilm", write)
