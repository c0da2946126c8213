"""Prints the recorded figures as Markdown, and draws their chart. It measures nothing."""

import argparse
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from harness import chart
from harness.machine import FIGURES
from harness.table import NOT_MEASURED, Row, Table, load_tables, markdown

#: The suites of the summary, and what each is measured against.
RIVALS = {
    "training": "PyTorch",
    "inference": "the faster of ONNX Runtime and OpenVINO",
    "quantized": "the faster of ONNX Runtime and OpenVINO",
    "busy": "the fastest peer",
    "own_kernels": "weft on oneDNN",
    "decoding": "ONNX Runtime",
    "generation": "the faster of llama.cpp and onnxruntime-genai",
    "lora": "PyTorch with peft",
    "embedding": "sentence-transformers",
    "tokenizing": "tokenizers",
    "serving": "FastAPI around ONNX Runtime",
    "python_calls": "ONNX Runtime",
    "shapes": "ONNX Runtime",
    "first_calls": "a shape that is known",
    "bf16": "weft in f32",
    "start": "ONNX Runtime",
    "memory": "ONNX Runtime or PyTorch",
    "compiling": "linear growth",
    "distributed": "one rank or PyTorch",
}
#: These have many rows, which their geometric mean stands for.
AVERAGED = ("training", "inference", "quantized", "busy", "own_kernels")


def summary_rows(suite: str, table: Table) -> list[tuple[str, str]]:
    """The workload and the ratio of each line."""
    if table.mean is None:
        return [("all", NOT_MEASURED)]
    lines = [(row.name, row.ratio) for row in table.rows]
    if suite in AVERAGED:
        name, ratio = min(lines, key=lambda line: line[1])
        lines = [("geometric mean", table.mean), (f"lowest: {name}", ratio)]
    return [(name, f"{ratio:.2f}") for name, ratio in lines]


def summary(tables: Mapping[str, Table]) -> str:
    lines = ["| what | against | workload | ratio |", "| --- | --- | --- | --- |"]
    for suite, rival in RIVALS.items():
        table = tables.get(suite)
        for cells in summary_rows(suite, table) if table else [("all", "not run")]:
            lines.append(f"| {' | '.join((table.title if table else suite, rival, *cells))} |")
    return "\n".join(["### Summary\n\nA ratio above 1 is in weft's favour.\n", *lines, ""])


def draw_chart(tables: Mapping[str, Table]) -> str:
    panels: dict[str, list[Row]] = {}
    for suite in ("training", "inference", "quantized", "busy"):
        if table := tables.get(suite):
            heading = f"{table.title} against {RIVALS[suite]}: geometric mean {table.mean:.2f}"
            panels[heading] = table.rows
    others = [
        replace(row, name=f"{suite}: {row.name}")
        for suite in ("shapes", "start", "memory")
        if suite in tables
        for row in tables[suite].rows
    ]
    if others:
        panels["Changing shapes, start and peak memory against ONNX Runtime or PyTorch"] = others
    if not panels:
        sys.exit("no suite that the chart shows has been run")
    machines = sorted({tables[suite].machine for suite in RIVALS if suite in tables})
    reading = "Each bar is the peer's time or memory over weft's, in f32. Left of 1, weft loses."
    return chart.draw(panels, [reading, *machines])


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev bench report", description=__doc__)
    parser.add_argument("--figures", type=Path, default=FIGURES, help="default: build/figures.json")
    parser.add_argument("--chart", type=Path, help="an SVG file to write, such as docs/speed.svg")
    parser.add_argument("--summary", action="store_true", help="print only the summary")
    options = parser.parse_args()
    tables = load_tables(options.figures)
    if not tables:
        sys.exit(f"{options.figures} holds no figures; run a whole suite first")
    print(summary(tables))
    if not options.summary:
        for suite in dict.fromkeys([*RIVALS, *tables]):
            if suite in tables:
                print(markdown(tables[suite]))
    if options.chart:
        options.chart.write_text(draw_chart(tables))


if __name__ == "__main__":
    main()
