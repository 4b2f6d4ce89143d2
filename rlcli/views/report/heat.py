"""Panels of coloured cells, as maps of a grid and of two variables both are."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import NullFormatter
from numpy.typing import NDArray

from rlcli.mdp.model import Floats, Ints
from rlcli.views.report import style

SMALLEST_CELL = 0.11  # inches. Arrows and letters in smaller ones cannot be read.
_TALLEST = 3.9  # inches
_SMALLEST_TYPE = 5  # points
_MOST_WRITTEN = 1000


def panels(count: int, height: int, width: int, abreast: int) -> tuple[Figure, list[Axes], float]:
    """Room for maps of so many cells. Also gives a square cell's side, in inches."""
    abreast = min(abreast, count)
    # The constants are the room for ticks, labels, titles and the colour bar.
    room = (style.WIDTH - 1.0) / abreast - 0.55
    tallest = _TALLEST if count <= abreast else 0.7 * _TALLEST
    cell = min(room / width, tallest / height, 1.1)
    figure, axes = style.panels(count, max(cell * height, 0.8) + 0.65, abreast)
    figure.set_figwidth(abreast * (max(cell * width, min(2.4, room)) + 0.55) + 1.0)
    return figure, axes, cell


def value_shades(values: Sequence[Floats]) -> ScalarMappable:
    return ScalarMappable(style.spanning(np.concatenate([v.ravel() for v in values])), "viridis")


def visit_shades(counts: Ints) -> ScalarMappable:
    power_below = 10 ** math.floor(math.log10(counts.min()))
    return ScalarMappable(LogNorm(power_below, max(counts.max(), 10 * power_below)), "YlGnBu")


def colour_bar(figure: Figure, axes: list[Axes], shades: ScalarMappable, label: str) -> Any:
    aspect = 6 * figure.get_figheight()
    bar = figure.colorbar(shades, ax=axes, label=label, pad=0.03, shrink=0.9, aspect=aspect)
    if isinstance(shades.norm, LogNorm):
        bar.ax.yaxis.set_major_formatter("{x:,.0f}")
        bar.ax.yaxis.set_minor_formatter(NullFormatter())
    return bar


def paint(axes: Axes, colours: NDArray[Any], cell: float) -> None:
    """`colours` is RGBA [row, column], with the first row on top."""
    height, width = colours.shape[:2]
    axes.imshow((colours * 255).round().astype(np.uint8), interpolation="none", aspect="auto")
    axes.autoscale(False)
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, linewidth=0.5)
    if cell >= SMALLEST_CELL:
        lines: dict[str, Any] = {"colors": "white", "linewidths": 0.5, "alpha": 0.5, "zorder": 1}
        axes.hlines(np.arange(height) - 0.5, -0.5, width - 0.5, **lines)
        axes.vlines(np.arange(width) - 0.5, -0.5, height - 0.5, **lines)


def type_size(texts: Sequence[str], width: float, height: float) -> float | None:
    """The points at which every text fits a box of these inches. None if that is too small."""
    lines = [text.split("\n") for text in texts]
    if not lines or len(lines) > _MOST_WRITTEN:
        return None
    # In widths of a digit. A point or a minus takes half of one.
    widest = max(len(s) - (s.count(".") + s.count("-")) / 2 for text in lines for s in text)
    size = min(100 * width / max(widest, 1), 52 * height / max(map(len, lines)), 10)
    return size if size >= _SMALLEST_TYPE else None


def write(axes: Axes, x: float, y: float, text: str, size: float, ink: str) -> None:
    axes.text(x, y, text, size=size, color=ink, ha="center", va="center", in_layout=False, zorder=4)


def swatch(colour: Any) -> Patch:
    return Patch(facecolor=colour, edgecolor=style.GREY, linewidth=0.5)
