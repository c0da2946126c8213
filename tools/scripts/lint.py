"""Runs the formatters and linters. `tools/dev lint` installs them and starts this script."""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import clang_tidy
from folders import LINTERS, ROOT


def project_files() -> list[Path]:
    """Every file that git tracks or would track, relative to the root."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return sorted({Path(name) for name in names if (ROOT / name).is_file()})


def files_under(path: Path, files: Sequence[Path]) -> list[Path]:
    found = [file for file in files if (ROOT / file).is_relative_to(path.resolve())]
    if not found:
        sys.exit(f"tools/dev: '{path}' is not a file or folder of the project")
    return found


def is_shell_script(file: Path) -> bool:
    if file.suffix:
        return file.suffix == ".sh"
    with (ROOT / file).open("rb") as stream:
        return stream.readline().startswith(b"#!/usr/bin/env bash")


def run(command: str, files: Sequence[Path]) -> bool:
    """Runs one of the installed tools, unless there are no files for it. True if it passed."""
    if not files:
        return True
    program, *options = command.split()
    return subprocess.call([LINTERS / program, *options, *files], cwd=ROOT) == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/dev lint")
    parser.add_argument("paths", nargs="*", type=Path, help="files and folders (default: all)")
    parser.add_argument("--fix", action="store_true", help="format instead of checking")
    parser.add_argument("--jobs", type=int, default=1, help="clang-tidy runs at once")
    arguments = parser.parse_args()

    files = project_files()
    if arguments.paths:
        files = sorted({file for path in arguments.paths for file in files_under(path, files)})
    cpp = [file for file in files if file.suffix in {".c", ".cc", ".h"}]
    python = [file for file in files if file.suffix == ".py"]
    # Examples need the built package, so tests/conformance/test_python.py checks their types.
    typed = [file for file in python if file.parts[0] not in {"tests", "docs"}]
    shell = [file for file in files if is_shell_script(file)]

    if arguments.fix:
        results = {
            "clang-format": run("clang-format -i", cpp),
            "ruff check": run("ruff check --quiet --fix-only", python),
            "ruff format": run("ruff format --quiet", python),
        }
    else:
        results = {
            "clang-format": run("clang-format --dry-run --Werror", cpp),
            "ruff format": run("ruff format --quiet --diff", python),
            "ruff check": run("ruff check --quiet", python),
            "mypy": run("python -m mypy --strict --no-error-summary", typed),
            "shellcheck": run("shellcheck --external-sources", shell),
            "clang-tidy": clang_tidy.check(cpp, arguments.jobs),
        }
    if failed := [tool for tool, passed in results.items() if not passed]:
        print(f"lint failed: {', '.join(failed)}")
        return 1
    verdict = "formatted" if arguments.fix else "passed"
    print(f"lint {verdict}: {len(cpp)} C++, {len(python)} Python and {len(shell)} shell files")
    return 0


if __name__ == "__main__":
    sys.exit(main())
