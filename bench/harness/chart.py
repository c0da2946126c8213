"""Draws rows as an SVG bar chart. The scale is logarithmic: a loss is as long as a like win."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from harness.table import Row

WIDTH, MARGIN, LINE = 760, 20, 20
#: Where names end, and where bars may lie.
NAMES, LEFT, RIGHT = 260, 320, 690
TICKS = (0.125, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 8, 16)

# It brings its own background, since a page's theme may differ from the browser's.
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.heading { font-weight: 600; font-size: 14px }
.quiet { fill: #59636e; font-size: 12px }
.page { fill: #ffffff; stroke: #d1d9e0 }
.grid { stroke: #e4e8ec }
.even { stroke: #59636e }
.win { fill: #0969da }
.loss { fill: #d1580b }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc }
  .quiet { fill: #9198a1 }
  .page { fill: #0d1117; stroke: #3d444d }
  .grid { stroke: #252c35 }
  .even { stroke: #9198a1 }
  .win { fill: #4493f8 }
  .loss { fill: #f0883e }
}
"""


@dataclass
class Scale:
    least: float
    most: float

    def x(self, ratio: float) -> float:
        share = math.log(ratio / self.least) / math.log(self.most / self.least)
        return round(LEFT + share * (RIGHT - LEFT), 1)


def text(x: float, y: float, words: str, style: str = "", anchor: str = "start") -> str:
    return (
        f'<text x="{x:g}" y="{y:g}" class="{style}" text-anchor="{anchor}">{escape(words)}</text>'
    )


def bar(row: Row, top: int, scale: Scale) -> Iterator[str]:
    even, end = scale.x(1), scale.x(row.ratio)
    kind, gap, anchor = ("win", 6, "start") if row.ratio >= 1 else ("loss", -6, "end")
    yield text(NAMES, top + 14, row.name, anchor="end")
    place = f'x="{min(even, end)}" y="{top + 3}" width="{max(1, abs(end - even)):.1f}" height="14"'
    yield f'<rect {place} class="{kind}"/>'
    yield text(end + gap, top + 14, f"{row.ratio:.2f}", anchor=anchor)


def panel(heading: str, rows: Sequence[Row], top: int, scale: Scale) -> Iterator[str]:
    """It takes a line for each row, and three more."""
    yield text(MARGIN, top + 12, heading, "heading")
    bottom = top + LINE * (1 + len(rows))
    for tick in (tick for tick in TICKS if scale.least <= tick <= scale.most):
        x, kind = scale.x(tick), "even" if tick == 1 else "grid"
        yield f'<path d="M{x} {top + LINE}V{bottom}" class="{kind}"/>'
        yield text(x, bottom + 14, f"{tick:g}", "quiet", "middle")
    for index, row in enumerate(rows, 1):
        yield from bar(row, top + LINE * index, scale)


def draw(panels: Mapping[str, Sequence[Row]], captions: Sequence[str]) -> str:
    """Takes measured rows by heading, and lines of text to put under them."""
    ratios = [row.ratio for rows in panels.values() for row in rows]
    scale = Scale(min(0.75, *ratios), max(2, *ratios))
    shapes: list[str] = []
    top = MARGIN
    for heading, rows in panels.items():
        shapes += panel(heading, rows, top, scale)
        top += LINE * (len(rows) + 3)
    for caption in captions:
        shapes.append(text(MARGIN, top, caption, "quiet"))
        top += LINE
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {top}">',
        f"<title>{escape('; '.join(panels))}</title>",
        f"<style>{STYLE}</style>",
        f'<rect x="0.5" y="0.5" width="{WIDTH - 1}" height="{top - 1}" rx="6" class="page"/>',
        *shapes,
        "</svg>\n",
    ]
    return "\n".join(lines)
