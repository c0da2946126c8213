"""sentence-transformers on each of its back ends.

It reaches ONNX Runtime and OpenVINO through Optimum, whose two packages exclude each other.
So here their sessions take the place of the PyTorch module directly, which spares them that layer.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
import sentence_transformers
import torch
from transformers.modeling_outputs import BaseModelOutput

from harness import Arrays, Contender
from networks import hub, onnx_files
from peers import open_vino

VERSION = f"sentence-transformers {sentence_transformers.__version__}"
INPUTS = ("input_ids", "attention_mask", "token_type_ids")

type BackEnd = Callable[[Arrays], Any]


def on_onnx_runtime(threads: int) -> BackEnd:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    # Its spinning threads would hold up PyTorch's, which pool the result.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    return partial(onnxruntime.InferenceSession(onnx_files.minilm(), settings).run, None)


def on_open_vino(threads: int, precision: str) -> BackEnd:
    model = open_vino.compiled(onnx_files.minilm(), threads, precision)
    return partial(model.create_infer_request().infer, share_inputs=True)


def set_up(
    make: Callable[[], BackEnd] | None, threads: int, batch: int, arrays: Arrays
) -> Contender:
    model = sentence_transformers.SentenceTransformer(str(hub.model(hub.MINILM)), device="cpu")
    if make:
        infer = make()

        def forward(**inputs: Any) -> Any:
            states = infer({name: inputs[name].numpy() for name in INPUTS})[0]
            return BaseModelOutput(torch.from_numpy(states))

        model[0].auto_model.forward = forward
    texts = arrays["lines"].tobytes().decode().split("\n")

    def run() -> Any:
        torch.set_num_threads(1 if make else threads)
        return model.encode(texts, batch_size=batch)

    return Contender(run, {"vectors": np.asarray(run())})
