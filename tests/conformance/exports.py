"""What the tests of exported models share."""

import numpy as np  # noqa: F401 - It brings the newer C++ runtime that ONNX Runtime needs.
import onnxruntime


def group(results, kind):
    """The arrays that are named "KIND NAME", by NAME."""
    prefix = f"{kind} "
    return {key.removeprefix(prefix): x for key, x in results.items() if key.startswith(prefix)}


def session_of(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options)
