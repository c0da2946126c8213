"""Lets tests compare weft with NumPy and PyTorch. driver.h describes the C++ side."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

PROGRAMS = Path(__file__).resolve().parents[2] / "build" / "release" / "bin"

# PyTorch's idle threads would otherwise spin while weft computes.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test that lacks what it needs skips. Where all must run, as in CI, that is a failure."""
    report = yield
    if report.skipped and "WEFT_FORBID_SKIPS" in os.environ:
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr}: it skipped, but WEFT_FORBID_SKIPS is set"
    return report


@pytest.fixture
def weft(tmp_path):
    """weft(name, *arguments, **arrays) runs the driver `name` and returns its arrays by name.

    It raises ValueError with weft's message if weft refuses, and fails the test on a crash.
    """

    def run(name, /, *arguments, **arrays):
        inputs, results = tmp_path / "driver-inputs.npz", tmp_path / "driver-results.npz"
        np.savez(inputs, **arrays)
        command = [PROGRAMS / f"conformance_{name}", inputs, results, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
        if done.returncode == 1:
            raise ValueError(done.stderr.strip())
        assert done.returncode == 0, done.stderr
        with np.load(results) as archive:
            return dict(archive)

    return run


@pytest.fixture
def cli(tmp_path):
    """cli(line) runs the `weft` program in the test's folder, and returns what it printed.

    With `refused`, it must fail instead, and its message is returned.
    """

    def run(line, refused=False):
        command = [PROGRAMS / "weft", *line.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode in ((1, 2) if refused else (0,)), done.stderr
        return done.stderr if refused else done.stdout

    return run
