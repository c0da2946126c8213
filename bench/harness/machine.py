"""What Linux tells of the CPU and of processes, and where the benchmarks keep their files."""

import platform
import re
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "build" / "release" / "bin"
#: Exported models, and what torch.compile made.
CACHE = ROOT / "build" / "bench" / "cache"
FIGURES = ROOT / "build" / "figures.json"


def fields_of(path: str) -> dict[str, str]:
    return dict(re.findall(r"^(.+?)[ \t]*:[ \t]+(.*)$", Path(path).read_text(), re.MULTILINE))


def vector_instructions() -> str:
    flags = fields_of("/proc/cpuinfo").get("flags", "").split()
    return "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "no AVX2"


def cpu_name() -> str:
    fields = fields_of("/proc/cpuinfo")
    if "model name" not in fields:
        return platform.machine()
    # Virtual machines often give only the brand, so the numbers tell the generation.
    numbers = f"family {fields.get('cpu family')}, model {fields.get('model')}"
    return f"{fields['model name']} ({numbers}, {vector_instructions()})"


def has_mpi() -> bool:
    return (PROGRAMS.parent / "lib" / "libweft_mpi.so").exists()


def mpirun(ranks: int) -> list[str]:
    """The launcher that the build found, with a core for each rank and shared memory between."""
    cache = (PROGRAMS.parent / "CMakeCache.txt").read_text()
    program = re.findall(r"^MPIEXEC_EXECUTABLE:\w+=(.*)$", cache, re.MULTILINE)[0]
    return [program, *f"-n {ranks} --bind-to core --mca btl self,vader --allow-run-as-root".split()]


def resident_bytes(process: int) -> int:
    return int(fields_of(f"/proc/{process}/status")["VmRSS"].split()[0]) * 1024


def peak_resident_bytes(process: int) -> int:
    return int(fields_of(f"/proc/{process}/status")["VmHWM"].split()[0]) * 1024


def has_running_thread(process: int) -> bool:
    for thread in Path(f"/proc/{process}/task").iterdir():
        try:
            state = (thread / "stat").read_text().rpartition(")")[2].split()[0]
        except OSError:  # The thread has ended.
            continue
        if state == "R" and int(thread.name) != threading.get_native_id():
            return True
    return False


def wait_until_idle(processes: Sequence[int]) -> None:
    """Every side's threads spin for a while after their work, which would slow the next side."""
    deadline = time.monotonic() + 10
    while any(map(has_running_thread, processes)):
        if time.monotonic() > deadline:
            sys.exit("idle threads keep spinning; unset OMP_WAIT_POLICY and KMP_BLOCKTIME")
        time.sleep(0.005)
