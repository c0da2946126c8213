"""ONNX's node tests, imported and exported again, still give their expected values."""

import functools

import onnx
import pytest

from exports import session_of
from onnx_nodes import FOLDER, compare, read_arrays

NEWEST = onnx.defs.onnx_opset_version()
KNOWN = {
    # ONNX Runtime has this operator only at the opset that brought it.
    ("test_swish", "nodes", NEWEST),
    # A size turns out to be 0, which Reshape reads as "copy" below opset 14.
    ("test_reduce_sum_empty_set_non_reduced_axis_zero", "ops", 11),
}


@functools.cache
def arrays_of(case):
    graph = onnx.load(case / "model.onnx").graph
    return read_arrays(case, "input", graph.input), read_arrays(case, "output", graph.output)


def check(path, case):
    onnx.checker.check_model(path, full_check=True)
    inputs, expected = arrays_of(case)
    found = session_of(path).run(list(expected), inputs)
    compare(dict(zip(expected, found, strict=True)), expected)


@functools.cache
def runnable_cases():
    """Those that pass the checker and ONNX Runtime as they are."""

    def passes(case):
        try:
            check(case / "model.onnx", case)
        except Exception:
            return False
        return True

    # The expanded ones only repeat the others' operators, and take most of the time.
    return [
        case for case in sorted(FOLDER.iterdir()) if "_expanded" not in case.name and passes(case)
    ]


@pytest.mark.parametrize(
    ("route", "opset", "least"),
    [
        ("nodes", 0, 970),
        ("nodes", 13, 920),
        ("nodes", NEWEST, 970),
        ("ops", 11, 910),
        ("ops", NEWEST, 970),
    ],
)
def test_node_tests(weft, tmp_path, route, opset, least):
    cases = runnable_cases()
    weft("onnx_models", "again", tmp_path, opset, route, *(case / "model.onnx" for case in cases))
    faults, passed = [], 0
    for number, case in enumerate(cases):
        path = tmp_path / f"{number}.onnx"
        if path.with_suffix(".import").exists() or (case.name, route, opset) in KNOWN:
            continue
        if path.with_suffix(".export").exists():
            message = path.with_suffix(".export").read_text()
            if opset in {0, NEWEST} or "needs opset" not in message:
                faults.append(f"{case.name}: {message}")
            continue
        try:
            check(path, case)
            passed += 1
        except Exception as error:
            faults.append(f"{case.name}: {' '.join(str(error).split())[:300]}")
    assert not faults, f"{passed} passed, but:\n" + "\n".join(faults)
    assert passed >= least
