"""OpenVINO, set for latency and held to f32."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

from harness import Arrays, Contender

# Importing OpenVINO reports to its makers, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

VERSION = f"OpenVINO {openvino.__version__.split('-')[0]}"


def compiled(path: Path, threads: int, precision: str, fixed: Arrays | None = None) -> Any:
    """With `fixed`, for the shapes of those inputs alone."""
    core = openvino.Core()
    model = core.read_model(path)
    if fixed:
        model.reshape({name: list(array.shape) for name, array in fixed.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # Or two virtual cores may count as one.
    }
    result = core.compile_model(model, "CPU", settings)
    if (granted := result.get_property("INFERENCE_NUM_THREADS")) != threads:
        sys.exit(f"OpenVINO would use {granted} threads, not {threads}")
    return result


def set_up(path: Path, threads: int, static: bool, arrays: Arrays) -> Contender:
    request = compiled(path, threads, "f32", arrays if static else None).create_infer_request()
    results = {port.any_name: array for port, array in request.infer(dict(arrays)).items()}
    # The request keeps its inputs. Its compiled base class skips the Python that converts new ones.
    infer = super(openvino.InferRequest, request).infer
    return Contender(partial(infer, {}, share_outputs=True, decode_strings=False), results)
