"""MiniLM behind FastAPI and ONNX Runtime. bench/serving.py has uvicorn run it."""

import base64
import json
import os

import numpy as np
import onnxruntime
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from tokenizers import Tokenizer

SETTINGS = json.loads(os.environ["PEER_SETTINGS"])

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = SETTINGS["threads"]
session = onnxruntime.InferenceSession(SETTINGS["model"], options)
tokenizer = Tokenizer.from_file(SETTINGS["tokenizer"])
tokenizer.no_padding()
tokenizer.no_truncation()


def embed(text: str) -> str:
    ids = np.array([tokenizer.encode(text).ids])
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    vector = session.run(None, inputs)[0][0].mean(0)
    return base64.b64encode(vector / np.linalg.norm(vector)).decode()


async def embeddings(request: Request) -> Response:
    text = (await request.json())["input"]
    vector = await run_in_threadpool(embed, text) if SETTINGS["has_pool"] else embed(text)
    reply = {"object": "list", "data": [{"object": "embedding", "index": 0, "embedding": vector}]}
    return Response(json.dumps(reply), media_type="application/json")


app = FastAPI()
app.post("/v1/embeddings")(embeddings)
