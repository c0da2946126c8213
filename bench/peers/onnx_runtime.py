"""ONNX Runtime, with all its graph optimisations and its threads left to spin."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from harness import Arrays, Contender

VERSION = f"ONNX Runtime {onnxruntime.__version__}"

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(3)  # Errors only.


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


def results_of_exact_sums(path: Path, arrays: Arrays) -> Arrays:
    """Without VNNI, sums of 8-bit products saturate unless this slower mode is asked for."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, dict(arrays)), strict=True))


def set_up_for_changing_lengths(path: Path, threads: int, arrays: Arrays) -> Contender:
    """The twin of `changing_lengths` in inference.cc."""
    session = open_session(path, threads, {})
    whole = {port.name: arrays[port.name] for port in session.get_inputs()}
    lengths = iter(arrays["lengths"])

    def run() -> Any:
        length = next(lengths)
        return session.run(None, {name: array[:, :length] for name, array in whole.items()})[0]

    return Contender(run, {f"result{index}": run() for index in range(int(arrays["checked"]))})


def set_up_decoder(path: Path, threads: int, arrays: Arrays) -> Contender:
    """The twin of `decode` in inference.cc. The past stays in ONNX Runtime's own tensors."""
    session = open_session(path, threads, {})
    wrap = onnxruntime.OrtValue.ortvalue_from_numpy
    pasts = [port for port in session.get_inputs() if port.name.startswith("past")]
    outputs = ["logits", *(port.name.replace("past_key_values", "present") for port in pasts)]
    empty = [wrap(np.zeros((1, port.shape[1], 0, port.shape[3]), "f4")) for port in pasts]

    def run() -> Any:
        past, length = empty, 0
        for tokens in (arrays["prompt"], *arrays["tokens"]):
            positions = np.arange(length, length + tokens.size)[None]
            length += tokens.size
            feed = {port.name: value for port, value in zip(pasts, past, strict=True)}
            feed["input_ids"], feed["position_ids"] = wrap(tokens), wrap(positions)
            feed["attention_mask"] = wrap(np.ones((1, length), np.int64))
            logits, *past = session.run_with_ort_values(outputs, feed)
        return logits.numpy()

    return Contender(run, {"logits": run()})
