"""OpenVINO, set for latency and held to f32."""

import sys
from functools import partial
from pathlib import Path

from harness import Arrays, Contender

# Importing OpenVINO reports to its makers, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

VERSION = f"OpenVINO {openvino.__version__.split('-')[0]}"


def set_up(path: Path, threads: int, static: bool, arrays: Arrays) -> Contender:
    core = openvino.Core()
    model = core.read_model(path)
    if static:
        model.reshape({name: list(array.shape) for name, array in arrays.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # Or two virtual cores may count as one.
    }
    compiled = core.compile_model(model, "CPU", settings)
    if (granted := compiled.get_property("INFERENCE_NUM_THREADS")) != threads:
        sys.exit(f"OpenVINO would use {granted} threads, not {threads}")
    request = compiled.create_infer_request()
    results = {port.any_name: array for port, array in request.infer(dict(arrays)).items()}
    # The request keeps its inputs. Its compiled base class skips the Python that converts new ones.
    infer = super(openvino.InferRequest, request).infer
    return Contender(partial(infer, {}, share_outputs=True, decode_strings=False), results)
