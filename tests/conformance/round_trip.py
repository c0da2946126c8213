"""Compares one ONNX model with ONNX Runtime: as imported, through a .weft file, and exported."""

import numpy as np
import onnx

from exports import session_of


def as_array(result):
    """A ZipMap's dictionaries become rows."""
    return (
        np.array([list(row.values()) for row in result], "f4") if type(result) is list else result
    )


def assert_same(found, expected, tolerance):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def check_round_trip(weft, folder, model, feeds, tolerance=2e-5):
    """`feeds` are two sets of inputs. Returns the outputs of the first."""
    path = folder / "model.onnx"
    onnx.save(model, path)
    names = [output.name for output in model.graph.output]
    session = session_of(path)
    expected = [list(map(as_array, session.run(None, feed))) for feed in feeds]
    arrays = {
        f"model {run} {name}": x for run, feed in enumerate(feeds) for name, x in feed.items()
    }
    results = weft("onnx_import", "run", folder, "model", **arrays)
    assert "model refusal" not in results, results["model refusal"].tobytes().decode()
    for run, outputs in enumerate(expected):
        for name, wanted in zip(names, outputs, strict=True):
            assert_same(results[f"model {run} {name}"], wanted, tolerance)

    weft("onnx_models", "again", folder, 0, "nodes", path)
    assert not [file.read_text() for file in folder.glob("0.??port")]
    onnx.checker.check_model(folder / "0.onnx")
    assert {node.domain for node in onnx.load(folder / "0.onnx").graph.node} == {""}
    again = session_of(folder / "0.onnx")
    for feed, outputs in zip(feeds, expected, strict=True):
        for found, wanted in zip(again.run(names, feed), outputs, strict=True):
            assert_same(found, wanted, tolerance)
    return expected[0]
