"""Each version of each ONNX operator gives what ONNX Runtime gives, on every element type.

WEFT_WIDE_SWEEP draws many times more trials.
"""

import os

import pytest

import onnx_cases  # noqa: F401 - Both fill CASES.
import onnx_layer_cases  # noqa: F401
from onnx_trials import CASES, Draw, Trial, definitions, difference, dtypes_of

pytestmark = pytest.mark.filterwarnings("ignore")

ROUNDS = 12 if "WEFT_WIDE_SWEEP" in os.environ else 1
# Those with many attributes get more trials on f32, which has kernels of its own.
INTRICATE = {
    "Attention",
    "AveragePool",
    "Conv",
    "ConvTranspose",
    "Einsum",
    "GRU",
    "Gemm",
    "LSTM",
    "MaxPool",
    "RNN",
    "Resize",
}


def trials_of(name):
    for schema in definitions(name):
        dtypes = dtypes_of(schema)
        dtypes += dtypes[:1] * (12 if name in INTRICATE else 2)
        for index, dtype in enumerate(dtypes * ROUNDS):
            yield Trial(
                CASES[name], Draw(schema, schema.since_version * 1000 + index, dtype, dtype)
            )


def problem_of(trial, results, key):
    try:
        expected = trial.expected()
    except Exception as error:
        return f"nothing else runs it: {str(error)[-150:]}"
    if f"{key} refusal" in results:
        return results[f"{key} refusal"].tobytes().decode()
    for run, outputs in enumerate(expected):
        for output, wanted in zip(trial.outputs, outputs, strict=True):
            if problem := difference(results[f"{key} {run} {output}"], wanted, trial.draw.dtype):
                return f"{output} of run {run} is {problem}"
    return None


@pytest.mark.parametrize("name", sorted(CASES))
def test_an_operator_gives_what_onnx_runtime_does(weft, tmp_path, name):
    trials = {str(trial.draw.seed): trial for trial in trials_of(name)}
    arrays = {}
    for key, trial in trials.items():
        (tmp_path / f"{key}.onnx").write_bytes(trial.model.SerializeToString())
        for run, feed in enumerate(trial.feeds):
            arrays |= {f"{key} {run} {port}": x for port, x in feed.items()}
    results = weft("onnx_import", "run", tmp_path, *trials, **arrays)
    problems = [
        f"{trial}: {problem}"
        for key, trial in trials.items()
        if (problem := problem_of(trial, results, key))
    ]
    assert not problems, "\n".join(problems)
