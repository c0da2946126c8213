"""Writes what follows from the compiled module: its type stubs, and a function for each vertex.

usage: write_sources.py MODULE FOLDER
"""

import importlib.util
import re
import sys
import textwrap
from pathlib import Path
from types import ModuleType
from typing import Any

from nanobind.stubgen import StubGen

HEADERS = Path(__file__).resolve().parents[2] / "graph" / "vertices"
STRUCT = re.compile(r"((?:^///.*\n)*)(?:template .*\n)?struct (\w+) \{\n((?:.*\n)*?)\};", re.M)
COMMENTED_FIELD = re.compile(r"((?:  ///.*\n)+)  [\w:<>]+ (\w+)[ ;]")
OPENING = '''"""The built-in vertices. Each function has the name and the fields of a C++ struct."""

from collections.abc import Sequence
from typing import Literal

from weft._native import Initializer, Padding, Vertex, _make_vertex
'''
PRIVATE_STUBS = """
__version__: str

def _make_vertex(type: str, settings: dict[str, object], /) -> Vertex: ...
"""


def import_native(file: str) -> ModuleType:
    """Under its final name, which the stubs refer to."""
    sys.modules["weft"] = ModuleType("weft")
    spec = importlib.util.spec_from_file_location("weft._native", file)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def write_stubs(module: ModuleType, file: Path, closing: str = "") -> None:
    stubs = StubGen(module)
    stubs.put(module)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(stubs.get() + closing)


def prose(comment: str) -> str:
    return " ".join(comment.replace("///", "").split())


def find_struct(kind: str) -> tuple[str, str]:
    """The name in C++ of the vertex whose kType this is, and what its header says of it."""
    for header in sorted(HEADERS.glob("*.h")):
        for comment, name, body in STRUCT.findall(header.read_text()):
            if re.search(rf'kType =[^;]*"{kind}"', body):
                fields = (
                    f"{field}: {prose(said)}" for said, field in COMMENTED_FIELD.findall(body)
                )
                parts = [prose(comment) or f"The vertex {kind}.", *fields]
                doc = "\n\n".join(textwrap.fill(part, 92) for part in parts)
                return name if name == f"{kind}Vertex" else kind, doc
    raise LookupError(f"no header declares the vertex {kind}")


def parameter(name: str, annotation: str, choices: list[str], usual: Any) -> str:
    if choices:
        annotation = f"Literal{choices}"
    if usual is None:
        annotation += " | None"
    elif annotation == "bool":
        usual = bool(usual)
    elif isinstance(usual, list):
        usual = usual[0] if len(usual) == 1 and annotation.startswith("int") else tuple(usual)
    return f"    {name}: {annotation} = {usual!r},\n".replace("= inf,", '= float("inf"),')


def write_vertices(native: ModuleType, file: Path) -> None:
    names, functions = [], []
    for kind, fields in native._list_vertices().items():
        name, doc = find_struct(kind)
        parameters = "".join(parameter(*field) for field in fields)
        body = textwrap.indent(f'r"""{doc}\n"""\nreturn _make_vertex("{kind}", locals())', "    ")
        names.append(name)
        functions.append(f"def {name}(\n{parameters}) -> Vertex:\n{body}\n")
    file.write_text("\n\n".join([f"{OPENING}\n__all__ = {names}\n", *functions]))


def main() -> None:
    native, folder = import_native(sys.argv[1]), Path(sys.argv[2])
    write_stubs(native, folder / "_native" / "__init__.pyi", PRIVATE_STUBS)
    write_stubs(native.tasks, folder / "_native" / "tasks.pyi")
    write_vertices(native, folder / "vertices.py")


if __name__ == "__main__":
    main()
