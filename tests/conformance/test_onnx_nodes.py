"""ONNX's own tests of each operator, and the table in the manual that reports them."""

import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import pytest

from onnx_nodes import FOLDER, run_case

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "onnx-operators.md"
FAMILIES = ROOT / "serialization" / "onnx" / "import" / "families"

HEAD = """# ONNX operators

`WEFT_UPDATE_DOCS=1 tools/dev conformance -k onnx_nodes` writes this page. It counts the node tests
of ONNX {version} that are of the standard domain, on plain numeric tensors and not random. Of those
{total:,}, **{passed:,} pass** at ONNX's tolerance and the others are refused.
[onnx.md](onnx.md) says why. Four tests of `QLinearMatMul` expect a wrap-around that ONNX has since
corrected, and are held to ONNX Runtime's results instead.

weft imports these {supported} operators, and
[some of other domains](reference/onnx.md#other-domains).
The figures are the operator's own tests that pass, of those that there are.

| Family | Operators |
|---|---|
"""


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("nodes")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        found = pool.map(lambda folder: run_case(folder, scratch), sorted(FOLDER.iterdir()))
    return [outcome for outcome in found if outcome]


def test_none_is_wrong_or_crashes(outcomes):
    assert [each for each in outcomes if each.verdict not in ("passed", "refused")] == []


def test_enough_pass(outcomes):
    assert len(outcomes) == 1430
    assert sum(each.verdict == "passed" for each in outcomes) >= 1390


def operators_of(source, standard):
    """The names in the table that ends a family's file."""
    table = source.read_text().rsplit("_operators() {", 1)[1]
    return sorted(set(re.findall(r'\{\s*"(\w+)",', table)) & standard)


def render(outcomes):
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    families = {path.stem: operators_of(path, standard) for path in sorted(FAMILIES.glob("*.cc"))}
    families["sequence"] += ["Optional", "OptionalHasElement"]  # These become other nodes.
    supported = {name for names in families.values() for name in names}
    tests = Counter(each.operator for each in outcomes)
    passes = Counter(each.operator for each in outcomes if each.verdict == "passed")
    text = HEAD.format(
        version=onnx.__version__,
        total=len(outcomes),
        passed=passes.total(),
        supported=len(supported),
    )
    for family, names in filter(lambda entry: entry[1], families.items()):
        cells = (f"{name} {passes[name]}/{tests[name]}" if tests[name] else name for name in names)
        text += f"| {family.capitalize()} | {', '.join(cells)} |\n"
    refused = ", ".join(sorted(standard - supported))
    return f"{text}| Refused by name | {refused} |\n"


def test_the_manual_holds_the_count(outcomes):
    if os.environ.get("WEFT_UPDATE_DOCS"):
        PAGE.write_text(render(outcomes))
    assert PAGE.read_text() == render(outcomes)
