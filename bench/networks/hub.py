"""Published text models, each side's quantised forms of them, and seeded sentences."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download

from harness.machine import CACHE, PROGRAMS

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def folder(repository: str, *patterns: str) -> Path:
    return Path(snapshot_download(repository, allow_patterns=["*.json", "*.txt", *patterns]))


def model(repository: str) -> Path:
    return folder(repository, "model.safetensors")


def kept(name: str, write: Callable[[Path], object]) -> Path:
    """A file or a folder that a peer's tools make once."""
    path = CACHE / name
    if not path.exists():
        print(f"making {name}", file=sys.stderr)
        draft = CACHE / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        write(draft / name)
        (draft / name).replace(path)
    return path


def for_weft(bits: int) -> Path:
    """It is made anew each time, since weft changes."""
    path = CACHE / f"smollm2_int{bits}.weft"
    CACHE.mkdir(parents=True, exist_ok=True)
    convert = [str(PROGRAMS / "weft"), "convert", str(model(SMOLLM)), str(path)]
    subprocess.run([*convert, "--quantize", f"int{bits}"], check=True, capture_output=True)
    return path


def sentences(count: int) -> list[str]:
    """English words, the common ones more often, with some marks and endings: 18 on average."""
    vocabulary = (folder(MINILM) / "vocab.txt").read_text().split("\n")
    words = [word for word in vocabulary[1996:] if word.isalpha()]
    random = np.random.default_rng(0)
    endings = [""] * 17 + [",", "'s", "ish"]
    made = []
    for length in np.clip(random.lognormal(2.75, 0.5, count), 2, 120).astype(int):
        ranks = (len(words) ** random.random(length)).astype(int) - 1
        parts = (words[rank] + endings[random.integers(len(endings))] for rank in ranks)
        made.append(" ".join(parts).capitalize() + ".")
    return made
