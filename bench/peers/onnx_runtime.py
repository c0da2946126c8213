"""ONNX Runtime, with all its graph optimisations and its threads left to spin."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import onnxruntime

from harness import Arrays, Contender

VERSION = f"ONNX Runtime {onnxruntime.__version__}"

onnxruntime.disable_telemetry_events()


def open_session(
    path: Path, threads: int, sizes: Mapping[str, int], arena: bool = True, optimize: bool = True
) -> onnxruntime.InferenceSession:
    """`sizes` fixes named sizes. The flags trade speed for less memory and for a quicker start."""
    options = onnxruntime.SessionOptions()
    levels = onnxruntime.GraphOptimizationLevel
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if optimize else levels.ORT_DISABLE_ALL
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = arena
    options.enable_mem_pattern = arena
    for name, size in sizes.items():
        options.add_free_dimension_override_by_name(name, size)
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def set_up(
    path: Path, threads: int, sizes: Mapping[str, int], arrays: Arrays, **flags: bool
) -> Contender:
    """Inputs and outputs are bound once, so that a call costs as little Python as it can."""
    session = open_session(path, threads, sizes, **flags)
    names = [output.name for output in session.get_outputs()]
    results = dict(zip(names, session.run(names, dict(arrays)), strict=True))
    binding = session.io_binding()
    for name, array in arrays.items():
        binding.bind_cpu_input(name, array)
    for name, result in results.items():
        value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(result.shape, result.dtype)
        binding.bind_ortvalue_output(name, value)
    return Contender(partial(session.run_with_iobinding, binding), results)


def set_up_for_changing_lengths(path: Path, threads: int, arrays: Arrays) -> Contender:
    """The twin of `changing_lengths` in inference.cc."""
    session = open_session(path, threads, {})
    whole = {port.name: arrays[port.name] for port in session.get_inputs()}
    lengths = iter(arrays["lengths"])

    def run() -> Any:
        length = next(lengths)
        return session.run(None, {name: array[:, :length] for name, array in whole.items()})[0]

    return Contender(run, {f"result{index}": run() for index in range(int(arrays["checked"]))})
