"""A suite's figures: their Markdown form, and the file that keeps them."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean, median
from typing import Literal

type Unit = Literal["seconds", "bytes"]

NOT_MEASURED = "not measured"


@dataclass
class Row:
    name: str
    #: By column, in the table's unit.
    figures: dict[str, float]
    #: One for each round, and higher is better for weft. Empty if it cannot be measured here.
    ratios: list[float]
    #: Further columns.
    notes: dict[str, str] = field(default_factory=dict)

    @property
    def ratio(self) -> float:
        return median(self.ratios)


@dataclass
class Table:
    title: str
    #: Says what the ratio is, and which versions it is of.
    legend: str
    unit: Unit = "seconds"
    #: False where the rows compare different things, so that their mean would say nothing.
    shows_mean: bool = True
    #: The CPU and the threads; then the day and the other options.
    machine: str = ""
    run: str = ""
    rows: list[Row] = field(default_factory=list)

    @property
    def mean(self) -> float | None:
        measured = [row.ratio for row in self.rows if row.ratios]
        return geometric_mean(measured) if measured else None


def quantity(value: float, unit: Unit) -> str:
    if unit == "bytes":
        return f"{value / 2**20:.0f} MiB"
    scale, name = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
    value *= scale
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {name}"


def cells(row: Row, unit: Unit) -> dict[str, str]:
    """By heading."""
    found = {"workload": row.name} | {name: quantity(x, unit) for name, x in row.figures.items()}
    found["ratio"] = f"{row.ratio:.2f}" if row.ratios else NOT_MEASURED
    if len(row.ratios) > 1:
        found["range"] = f"{min(row.ratios):.2f} to {max(row.ratios):.2f}"
    return found | row.notes


def markdown_line(texts: Iterable[str], widths: Sequence[int]) -> str:
    return f"| {' | '.join(text.ljust(width) for text, width in zip(texts, widths, strict=True))} |"


def row_lines(table: Table, index: int) -> list[str]:
    """The first row brings the headings and sets the widths, so rows can print as they end."""
    first = cells(table.rows[0], table.unit)
    least = {"workload": 32, "ratio": 5}
    widths = [
        max(len(heading), len(text), least.get(heading, 8)) for heading, text in first.items()
    ]
    own = cells(table.rows[index], table.unit)
    line = markdown_line((own.get(heading, "") for heading in first), widths)
    if index > 0:
        return [line]
    return [markdown_line(first, widths), markdown_line(("-" * n for n in widths), widths), line]


def opening(table: Table) -> str:
    return f"### {table.title}\n\n{table.legend}\n{table.machine}; {table.run}.\n"


def closing(table: Table) -> str:
    if table.mean is None or len(table.rows) < 2 or not table.shows_mean:
        return ""
    return f"\nGeometric mean: {table.mean:.2f}\n"


def markdown(table: Table) -> str:
    lines = [line for index in range(len(table.rows)) for line in row_lines(table, index)]
    return "\n".join([opening(table), *lines, closing(table)])


def load_tables(path: Path) -> dict[str, Table]:
    """By suite."""
    saved = json.loads(path.read_text()) if path.exists() else {}
    return {
        suite: Table(**table | {"rows": [Row(**row) for row in table["rows"]]})
        for suite, table in saved.items()
    }


def save_table(path: Path, suite: str, table: Table) -> None:
    """Keeps the other suites' tables."""
    tables = load_tables(path) | {suite: table}
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps({name: asdict(each) for name, each in tables.items()}, indent=1))
    draft.replace(path)
