"""Runs ONNX's node tests, from the installed package, through `weft run`."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

FOLDER = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
WEFT = Path(__file__).resolve().parents[2] / "build" / "release" / "bin" / "weft"
PLAIN = {
    getattr(onnx.TensorProto, name)
    for name in (
        *("FLOAT", "DOUBLE", "FLOAT16", "BOOL"),
        *(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
    )
}


@dataclass
class Outcome:
    name: str
    operator: str | None  # Only for a test of one node.
    verdict: str  # "passed", "refused", "wrong" or "crashed"
    detail: str = ""


def is_plain(model):
    """Whether it is of the standard domain, on numeric tensors, and not random."""
    graph = model.graph
    return (
        all(port.type.tensor_type.elem_type in PLAIN for port in (*graph.input, *graph.output))
        and all(node.domain in ("", "ai.onnx") for node in graph.node)
        and not any(node.op_type.startswith(("Random", "Bernoulli")) for node in graph.node)
        and not graph.name.startswith("test_training_dropout")
    )


def read_arrays(folder, stem, ports):
    paths = (folder / "test_data_set_0" / f"{stem}_{i}.pb" for i in range(len(ports)))
    return {
        port.name: numpy_helper.to_array(onnx.load_tensor(path))
        for port, path in zip(ports, paths, strict=True)
    }


def expected_outputs(folder, graph):
    # These four wrap around where the specification saturates (onnx/onnx#7835).
    if graph.node[0].op_type == "QLinearMatMul" and "_int8_" in folder.name:
        session = onnxruntime.InferenceSession(folder / "model.onnx")
        return {"y": session.run(["y"], read_arrays(folder, "input", graph.input))[0]}
    return read_arrays(folder, "output", graph.output)


def compare(found, expected):
    for name, wanted in expected.items():
        np.testing.assert_equal(
            (found[name].dtype, found[name].shape), (wanted.dtype, wanted.shape)
        )
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(found[name], wanted, rtol=1e-3, atol=1e-7)
        else:
            np.testing.assert_array_equal(found[name], wanted)


def run_case(folder, scratch, through_weft_file=False):
    """None if the case is not one of those on plain tensors."""
    path = folder / "model.onnx"
    model = onnx.load(path)
    if not is_plain(model):
        return None
    graph = model.graph
    outcome = Outcome(
        folder.name, graph.node[0].op_type if len(graph.node) == 1 else None, "passed"
    )
    inputs, results = scratch / f"{folder.name}.in.npz", scratch / f"{folder.name}.out.npz"
    np.savez(inputs, **read_arrays(folder, "input", graph.input))
    commands = [[WEFT, "run", path, inputs, "-o", results, "--threads", "1"]]
    if through_weft_file:
        commands[0][2] = scratch / f"{folder.name}.weft"
        commands.insert(0, [WEFT, "convert", path, commands[0][2]])
    for command in commands:
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        if done.returncode != 0:
            outcome.verdict = "refused" if done.returncode == 1 else "crashed"
            outcome.detail = done.stderr.replace(f"{path}: ", "").strip()
            return outcome
    try:
        with np.load(results) as found:
            compare(found, expected_outputs(folder, graph))
    except AssertionError as error:
        outcome.verdict, outcome.detail = "wrong", str(error)
    return outcome
