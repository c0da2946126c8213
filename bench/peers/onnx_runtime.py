"""ONNX Runtime, with all its graph optimisations and its threads left to spin."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import onnxruntime

from harness import Arrays, Contender

VERSION = f"ONNX Runtime {onnxruntime.__version__}"

onnxruntime.disable_telemetry_events()


def open_session(
    path: Path, threads: int, sizes: Mapping[str, int], arena: bool = True
) -> onnxruntime.InferenceSession:
    """`sizes` fixes the model's named sizes. Without its arena it is slower, but may be smaller."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = arena
    options.enable_mem_pattern = arena
    for name, size in sizes.items():
        options.add_free_dimension_override_by_name(name, size)
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def set_up(
    path: Path, threads: int, sizes: Mapping[str, int], arrays: Arrays, arena: bool = True
) -> Contender:
    """Inputs and outputs are bound once, so that a call costs as little Python as it can."""
    session = open_session(path, threads, sizes, arena)
    names = [output.name for output in session.get_outputs()]
    results = dict(zip(names, session.run(names, dict(arrays)), strict=True))
    binding = session.io_binding()
    for name, array in arrays.items():
        binding.bind_cpu_input(name, array)
    for name, result in results.items():
        value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(result.shape, result.dtype)
        binding.bind_ortvalue_output(name, value)
    return Contender(partial(session.run_with_iobinding, binding), results)
