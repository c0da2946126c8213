"""2,000 sentences to MiniLM's vectors and to tokens, against Hugging Face's libraries."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import tokenizers

from harness import Arrays, Contender, Workload
from harness.comparison import compare
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table
from harness.workload import SetUp
from networks import hub
from peers import sentences

TOKENIZERS = {"WordPiece": hub.MINILM, "BPE": hub.SMOLLM, "Unigram": "FacebookAI/xlm-roberta-base"}


def make_inputs(bf16: bool = False) -> Arrays:
    lines = "\n".join(hub.sentences(2000)).encode()
    return {"lines": np.frombuffer(lines, np.uint8), "bf16": np.array(bf16)}


def vectors(precision: str, options: Options) -> Workload:
    threads = options.threads
    setups: dict[str, SetUp] = {}
    open_vino = partial(sentences.on_open_vino, threads, precision)
    for batch in (32, 128):
        setups[f"OpenVINO: {batch} at once"] = partial(sentences.set_up, open_vino, threads, batch)
    if precision == "f32":
        onnx_runtime = partial(sentences.on_onnx_runtime, threads)
        setups["ONNX Runtime: 32 at once"] = partial(sentences.set_up, onnx_runtime, threads, 32)
        setups["PyTorch: 32 at once"] = partial(sentences.set_up, None, threads, 32)
    inputs = partial(make_inputs, precision == "bf16")
    tolerance = 1e-4 if precision == "f32" else 0.05
    return Workload(
        f"vectors in {precision}",
        inputs,
        setups,
        tolerance,
        "embed",
        {"model": hub.model(hub.MINILM)},
    )


def set_up_tokenizer(path: Path, arrays: Arrays) -> Contender:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    tokenizer = tokenizers.Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    run = partial(tokenizer.encode_batch_fast, arrays["lines"].tobytes().decode().split("\n"))
    return Contender(run, {"ids": np.concatenate([encoding.ids for encoding in run()])})


def vector_rows(options: Options) -> Iterator[Row]:
    has_bf16 = "_bf16" in Path("/proc/cpuinfo").read_text()
    for precision in ("f32", "bf16") if has_bf16 else ("f32",):
        if options.selects(f"vectors in {precision}"):
            yield compare("text", vectors(precision, options), options)


def token_rows(options: Options) -> Iterator[Row]:
    for kind, repository in TOKENIZERS.items():
        if options.selects(name := f"tokens by {kind}"):
            path = hub.folder(repository) / "tokenizer.json"
            setups = {"tokenizers: in a batch": partial(set_up_tokenizer, path)}
            yield compare(
                "text", Workload(name, make_inputs, setups, 0, "tokenize", {"model": path}), options
            )


def main() -> None:
    options = parse_options("embedding")
    legend = f"The ratio is the time of {sentences.VERSION} on its fastest back end over weft's."
    report(options, Table("Embedding", legend, shows_mean=False), vector_rows(options))
    alone = replace(options, suite="tokenizing", threads=1)
    legend = f"The ratio is the time of tokenizers {tokenizers.__version__} over weft's."
    report(alone, Table("Tokenizing", legend), token_rows(alone))


if __name__ == "__main__":
    main()
