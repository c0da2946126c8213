"""Reading a table against pandas' read_csv, on one thread each.

weft goes from the file to batches of a model's input, with categories one-hot and an id for each
row. pandas is timed only up to its DataFrame.
"""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from harness import Arrays, Contender, Peer, Workload, main

ROWS = 200_000
TOWNS = ["Berlin", "Lyon", "Paris, Texas", "São Paulo", "Zürich"]

type Columns = dict[str, Any]


def decimals(random: np.random.Generator) -> Columns:
    return {f"x{index}": random.normal(size=ROWS).round(6) for index in range(16)}


def integers(random: np.random.Generator) -> Columns:
    return {f"x{index}": random.integers(256, size=ROWS) for index in range(32)}


def mixed(random: np.random.Generator) -> Columns:
    prices = {f"x{index}": random.uniform(0, 1e4, ROWS).round(2) for index in range(6)}
    towns = {f"town{index}": random.choice(TOWNS, ROWS) for index in range(3)}
    return {**prices, "rooms": random.integers(9, size=ROWS), **towns}


def workload(name: str, draw: Callable[[np.random.Generator], Columns], **form: str) -> Workload:
    def inputs() -> Arrays:
        frame = pd.DataFrame({**draw(np.random.default_rng(0)), "y": np.arange(ROWS) % 2})
        return {"text": np.frombuffer(frame.to_csv(index=False, **form).encode(), np.uint8)}

    def set_up(arrays: Arrays, *, categories: bool) -> Contender:
        text = arrays["text"].tobytes()
        types = {f"town{index}": "category" for index in range(3)} if categories else None

        def run() -> Any:
            return pd.read_csv(io.BytesIO(text), engine="c", dtype=types, **form)

        features = pd.get_dummies(run().drop(columns="y")).to_numpy(np.float32)
        return Contender(run, {"features": features.ravel()})

    setups = {"default": partial(set_up, categories=False)}
    if draw is mixed:
        setups["categories"] = partial(set_up, categories=True)
    return Workload(name, inputs, setups, tolerance=1e-7)


if __name__ == "__main__":
    # pandas' own parser runs on one thread, whatever it is told.
    pandas = Peer(f"pandas {pd.__version__}", set_threads=lambda _: None)
    workloads = [
        workload("decimals", decimals),
        workload("integers", integers),
        workload("mixed", mixed),
        workload("european", mixed, sep=";", decimal=","),
    ]
    main("read_csv", pandas, workloads, threads=1)
