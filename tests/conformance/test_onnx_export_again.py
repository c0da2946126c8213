"""Models that are imported and exported again, ONNX's node tests among them, keep their values."""

import functools

import numpy as np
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


OLD_MODEL = """
<ir_version: 4, opset_import: ["": 9], doc_string: "An old model">
old (float16[n, 2, 3] x, float[1] unused) => (float[n, 2, 2] y, float[n, 2, 1] rest) {
    [product] p = MatMul(x, w)
    wide = Cast<to = 1>(p)
    shift = Constant<value = float[3] {0.3, 0.1, 0.7}>()
    sum = Add(wide, shift)
    clipped = Clip<min = -1.0, max = 2.0>(sum)
    spread = Softmax<axis = 1>(clipped)
    y, rest = Split<axis = 2, split = [2, 1]>(spread)
}
"""


@pytest.mark.parametrize("opset", [0, 11, 13, 18])
def test_an_old_model_keeps_its_meaning_and_its_names(weft, tmp_path, opset):
    random = np.random.default_rng(0)
    model = onnx.parser.parse_model(OLD_MODEL)
    weight = random.integers(-8, 8, (3, 3)).astype(np.float16) / 8
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    onnx.save(model, tmp_path / "old.onnx")
    weft("onnx_models", "again", tmp_path, opset, "nodes", tmp_path / "old.onnx")

    again = onnx.load(tmp_path / "0.onnx")
    onnx.checker.check_model(again, full_check=True)
    assert again.opset_import[0].version == (opset or 9)
    assert again.doc_string == model.doc_string
    assert (again.graph.input, again.graph.output) == (model.graph.input, model.graph.output)
    assert model.graph.initializer[0] in again.graph.initializer
    assert [node.op_type for node in again.graph.node if node.name == "product"] == ["MatMul"]
    names = [{name for node in each.graph.node for name in node.output} for each in (model, again)]
    assert names[0] <= names[1]
    x = random.integers(-8, 8, (5, 2, 3)).astype(np.float16) / 4
    inputs = {"x": x, "unused": np.zeros(1, np.float32)}
    found, expected = (session_of(tmp_path / f).run(None, inputs) for f in ("0.onnx", "old.onnx"))
    np.testing.assert_allclose(np.concatenate(found, 2), np.concatenate(expected, 2), rtol=1e-5)
