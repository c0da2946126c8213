"""onnxruntime-genai, on the model that its own builder makes."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime_genai as genai

from harness import Arrays, Contender
from networks import hub

VERSION = f"onnxruntime-genai {genai.__version__}"


def build(bits: int, path: Path) -> None:
    # NumPy comes first, since it brings the newer C++ runtime that the builder needs.
    module = "onnxruntime_genai.models.builder"
    start = f"import numpy, runpy; runpy.run_module('{module}', run_name='__main__')"
    places = ["-i", str(hub.model(hub.SMOLLM)), "-o", str(path), "-c", str(path.parent / "cache")]
    method = ["-p", f"int{bits}", "-e", "cpu", "--extra_options", "prune_lm_head=true"]
    subprocess.run([sys.executable, "-c", start, *places, *method], check=True, stdout=sys.stderr)


def set_up(bits: int, threads: int, arrays: Arrays) -> Contender:
    genai.disable_telemetry_events()
    config = genai.Config(str(hub.kept(f"smollm2_genai_int{bits}", partial(build, bits))))
    session = {"session_options": {"intra_op_num_threads": threads}}
    config.overlay(json.dumps({"model": {"decoder": session}}))
    model = genai.Model(config)
    length = len(arrays["prompt"]) + int(arrays["count"])
    settings = genai.GeneratorParams(model)
    settings.set_search_options(do_sample=False, min_length=length, max_length=length)

    def start() -> Any:
        generator = genai.Generator(model, settings)
        generator.append_tokens(arrays["prompt"].astype(np.int32))
        return generator

    def run() -> None:
        generator = start()
        for _ in range(int(arrays["count"])):
            generator.generate_next_token()

    return Contender(run, {"scores": np.array(start().get_logits()[0])})
