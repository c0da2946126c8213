"""Array operations against NumPy, on one thread each. Every call allocates its result."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import Arrays, Contender, Peer, Workload, main

type Array = NDArray[Any]
#: Given the operands, returns the call to time, with no Python around it.
type Work = Callable[[Array, Array], Callable[[], object]]

SHAPES = {"1e3": (25, 40), "1e7": (2500, 4000)}
TYPES = {"f32": np.float32, "f64": np.float64}
WORK: dict[str, Work] = {
    "add": lambda a, b: partial(np.add, a, b),
    "add-row": lambda a, b: partial(np.add, a, b),
    "add-column": lambda a, b: partial(np.add, a, b),
    "transpose": lambda a, _: a.T.copy,
    "exp": lambda a, _: partial(np.exp, a),
    "sum-0": lambda a, _: partial(np.add.reduce, a, 0),
    "sum-1": lambda a, _: partial(np.add.reduce, a, 1),
    "argmax": lambda a, _: a.argmax,
    "argmax-1": lambda a, _: partial(a.argmax, 1),
    "view": lambda a, _: partial(a.__getitem__, np.s_[::2, ::-1]),
}


def workload(name: str, dtype: str, size: str) -> Workload:
    rows, columns = SHAPES[size]
    second = {"add": (rows, columns), "add-row": (columns,), "add-column": (rows, 1)}.get(name, ())

    def inputs() -> Arrays:
        draw = np.random.default_rng(0).standard_normal
        return {
            "a": draw((rows, columns)).astype(TYPES[dtype]),
            "b": draw(second).astype(TYPES[dtype]),
        }

    def set_up(arrays: Arrays) -> Contender:
        run = WORK[name](arrays["a"], arrays["b"])
        return Contender(run, {"result": np.asarray(run())})

    return Workload(f"{name} {dtype} {size}", inputs, {"ndarray": set_up})


if __name__ == "__main__":
    # NumPy runs these operations on one thread, whatever it is told.
    numpy = Peer(f"NumPy {np.__version__}", set_threads=lambda _: None)
    workloads = [workload(name, dtype, size) for dtype in TYPES for size in SHAPES for name in WORK]
    main("arrays", numpy, workloads, threads=1, seconds=0.05)
