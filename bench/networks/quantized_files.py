"""Quantised files as people get them: published, or made by ONNX Runtime's own tools."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

import onnx
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from harness import Arrays
from networks import onnx_files


class Batches:
    """What the calibration reads."""

    def __init__(self, batches: list[Arrays]) -> None:
        self.remaining = iter(batches)

    def get_next(self) -> Arrays | None:
        return next(self.remaining, None)


def calibrated(name: str, original: Callable[[], Path], batch: Arrays) -> Path:
    """The QDQ form, with unsigned activations and a scale for each channel of a weight."""

    def write(path: Path) -> None:
        quantization.quantize_static(
            original(),
            path,
            Batches([batch]),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )

    return onnx_files.cached(f"{name}_int8", write)


def minilm_int8() -> Path:
    """The published file, which quantises its activations as it runs."""

    def write(path: Path) -> None:
        from huggingface_hub import hf_hub_download

        published = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
        shutil.copyfile(published, path)

    return onnx_files.cached("minilm_int8", write)


def minilm_int4() -> Path:
    """Symmetric blocks of 32, with int8 activations allowed, as ONNX Runtime advises for CPUs."""

    def write(path: Path) -> None:
        logging.getLogger(MatMulNBitsQuantizer.__module__).setLevel(logging.WARNING)
        model = onnx.load(onnx_files.minilm())
        quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True, accuracy_level=4)
        quantizer.process()
        path.write_bytes(quantizer.model.model.SerializeToString())

    return onnx_files.cached("minilm_int4", write)
