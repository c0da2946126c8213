"""Runs clang-tidy, but never twice on the same input.

A source's findings are stored under a digest of all that decides them: its text, every header it
includes, its flags, .clang-tidy and clang-tidy's version. As with ccache, the store lies in the
user's cache folder and checkouts share it.

Most of a run goes into headers. So where many sources of a folder are new to the store, they are
first checked as one text, and one by one only if that has a finding.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import nanobind

from folders import LINTERS, RELEASE, ROOT

STORE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft" / "clang-tidy"
DATABASE = RELEASE / "clang-tidy" / "compile_commands.json"
FINDING_START = re.compile(r"^(?=(?:.+:\d+:\d+: )?(?:fatal error|error|warning): )", re.MULTILINE)


@dataclass
class Unit:
    """One run of clang-tidy."""

    file: Path
    arguments: list[str] = field(default_factory=list)
    #: What the build compiles it as a part of, if anything.
    whole: Path | None = None
    #: The source and all that it includes. Empty if that is not known.
    inputs: list[Path] = field(default_factory=list)


def build(*targets: str) -> None:
    command = [str(ROOT / "tools" / "dev"), "build", *targets]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stdout)


def clang_arguments(command: str) -> list[str]:
    """The build's command line without its precompiled header, which only that compiler reads."""
    arguments = [str(LINTERS / ("clang-22" if command.endswith(".c") else "clang++-22"))]
    for argument in shlex.split(command)[1:]:
        if "cmake_pch.hxx" in argument:
            while arguments[-1] in {"-include", "-include-pch", "-Xclang"}:
                arguments.pop()
        elif argument != "-Werror":  # .clang-tidy makes errors of warnings, and lets NOLINT work.
            arguments.append(argument)
    return [*arguments, "-Wno-unknown-warning-option"]


def with_source(arguments: Sequence[str], old: Path, new: Path) -> list[str]:
    return [str(new) if word == str(old) else word for word in arguments]


def write_database(units: Sequence[Unit], path: Path) -> None:
    entries = [
        {"directory": str(RELEASE), "file": str(unit.file), "arguments": unit.arguments}
        for unit in units
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(entries))


def members(file: Path) -> list[Path]:
    """The sources that tools/cmake/units.cmake has joined in this file, or else the file itself."""
    if not file.is_relative_to(RELEASE / "units"):
        return [file]
    return [Path(name) for name in re.findall(r'#include "(/.+)"', file.read_text())]


def outside_units() -> list[Unit]:
    """The sources that other projects build: the Python module, and a host of the C library."""
    folders = [nanobind.include_dir(), sysconfig.get_path("include"), ROOT / "build/deps/include"]
    flags = ["-std=c++20", "-DONNX_ML", "-DONNX_NAMESPACE=onnx", '-DWEFT_VERSION=""']
    flags += [f"-I{ROOT}", f"-I{RELEASE}/include", *(f"-isystem{folder}" for folder in folders)]
    files = [*ROOT.glob("tools/python/native/*.cc"), *ROOT.glob("tests/install/*.cc")]
    return [Unit(file, [str(LINTERS / "clang++-22"), *flags, "-c", str(file)]) for file in files]


def configured_units() -> list[Unit]:
    """The build's own sources, once the generated headers that they include exist."""
    build("build.ninja")
    entries = json.loads((RELEASE / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    if generated := [file for file in commands if file.name.endswith(".pb.cc")]:
        build(*(str(file.relative_to(RELEASE)) for file in generated))
    return [
        Unit(file, with_source(clang_arguments(command), built, file), built)
        for built, command in commands.items()
        for file in members(built)
        if not file.is_relative_to(RELEASE)
    ]


@functools.cache
def real_path(name: str) -> Path:
    """Sees through the links in build/release/include/weft."""
    return (RELEASE / name).resolve()


def find_inputs(units: Sequence[Unit], jobs: int) -> None:
    """Fills in the inputs of every unit that can be preprocessed."""
    database = DATABASE.with_name("scanned.json")
    write_database(units, database)
    options = ["-format=experimental-full", "-j", str(jobs), f"-compilation-database={database}"]
    scan = subprocess.run([LINTERS / "clang-scan-deps", *options], capture_output=True, check=False)
    inputs = {
        Path(command["input-file"]): [real_path(name) for name in command["file-deps"]]
        for scanned in json.loads(scan.stdout or "{}").get("translation-units", [])
        for command in scanned["commands"]
    }
    for unit in units:
        unit.inputs = inputs.get(unit.file, [])


def units_covering(files: set[Path], jobs: int) -> list[Unit]:
    """The units among `files`, and for each header that they miss, one that includes it."""
    units = configured_units() + outside_units()
    write_database(units, DATABASE)
    chosen = [unit for unit in units if unit.file in files]
    find_inputs(chosen, jobs)
    missed = files.difference(*([unit.file, *unit.inputs] for unit in chosen))
    if missed:
        find_inputs(units, jobs)
    while missed:
        file = min(missed)
        includers = [unit for unit in units if file in unit.inputs]
        # For a file that the build does not know, clang-tidy borrows a neighbour's flags.
        unit = min(includers, key=lambda unit: len(unit.inputs), default=Unit(file))
        chosen.append(unit)
        missed -= {file, *unit.inputs}
    return chosen


@functools.cache
def file_digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


def digest(unit: Unit) -> str:
    flags = "\0".join(unit.arguments).replace(str(ROOT), "")
    settings = [LINTERS / "clang-tidy", ROOT / ".clang-tidy", Path(__file__)]
    contents = b"".join(file_digest(file) for file in [*settings, *unit.inputs])
    return hashlib.sha256(flags.encode() + contents).hexdigest()


def store(unit: Unit, text: str) -> None:
    # A file edited during the run would put the findings of one text under the digest of another.
    if unit.inputs and all(is_unchanged(file) for file in unit.inputs):
        STORE.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=STORE, delete=False) as partial:
            partial.write(text)
        Path(partial.name).replace(STORE / digest(unit))


def run_tidy(file: Path, database: Path, *options: str) -> subprocess.CompletedProcess[str]:
    command = [str(LINTERS / "clang-tidy"), "--quiet", f"-p={database.parent}", *options, str(file)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def new_groups(units: Sequence[Unit]) -> list[list[Unit]]:
    """The units that the store lacks and that can be joined, the largest groups first."""
    groups = defaultdict(list)
    for unit in units:
        # Highway's files include themselves.
        if (
            unit.whole
            and ".simd" not in unit.whole.suffixes
            and not (STORE / digest(unit)).exists()
        ):
            groups[unit.whole].append(unit)
    return sorted((group for group in groups.values() if len(group) > 2), key=len, reverse=True)


def pass_together(group: Sequence[Unit]) -> None:
    """Stores that these units have no findings, if their joined text has none."""
    first = group[0]
    print(f"clang-tidy {first.file.parent.relative_to(ROOT)}, {len(group)} files", flush=True)
    with tempfile.TemporaryDirectory(dir=DATABASE.parent) as folder:
        # The texts are copied, since some checks skip what is only included.
        joined, database = Path(folder, "joined.cc"), Path(folder, DATABASE.name)
        joined.write_bytes(b"".join(unit.file.read_bytes() for unit in group))
        write_database([Unit(joined, with_source(first.arguments, first.file, joined))], database)
        if run_tidy(joined, database, "--checks=-readability-duplicate-include").returncode == 0:
            for unit in group:
                store(unit, "")


def report(unit: Unit) -> str:
    """What clang-tidy says of the unit, with paths relative to the root. Empty if it passes."""
    stored = STORE / digest(unit)
    if unit.inputs and stored.exists():
        return stored.read_text()
    print(f"clang-tidy {unit.file.relative_to(ROOT)}", flush=True)
    result = run_tidy(unit.file, DATABASE)
    if result.returncode != 0 and (result.returncode != 1 or not result.stdout):
        return f"error: clang-tidy broke down on {unit.file}:\n{result.stderr}"
    text = result.stdout.replace(f"{RELEASE}/include/weft/", "").replace(f"{ROOT}/", "")
    store(unit, text)
    return text


def is_unchanged(file: Path) -> bool:
    return file.exists() and file_digest.__wrapped__(file) == file_digest(file)


def concerns(finding: str, files: set[Path]) -> bool:
    """False for a finding in a file that was not asked about, unless it stopped the analysis."""
    place = re.match(r"(.+?):\d+:\d+: ", finding)
    if place is None or "[clang-diagnostic-error]" in finding:
        return True
    # A note can tie a finding in a library's header to the line that caused it.
    places = re.findall(r"^(.+?):\d+:\d+: ", finding, re.MULTILINE)
    own = (ROOT / place[1]).resolve()
    if own.is_relative_to(ROOT) and not own.is_relative_to(ROOT / "build"):
        return own in files
    return any(ROOT / name in files for name in places)


def check(relative_files: Sequence[Path], jobs: int) -> bool:
    """Prints each finding in these sources and headers once. True if there is none."""
    files = {ROOT / file for file in relative_files}
    if not files:
        return True
    seen: set[str] = set()
    units = units_covering(files, jobs)
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(pass_together, new_groups(units)))
        for text in pool.map(report, units):
            for finding in FINDING_START.split(text):
                headline = finding.partition("\n")[0]
                if headline and headline not in seen and concerns(finding, files):
                    seen.add(headline)
                    print(finding, end="", flush=True)
    return not seen
