"""What every figure shares: its look, and the way that names and numbers get into it."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import LogLocator
from numpy.typing import ArrayLike, NDArray

from rlcli import wording
from rlcli.mdp.model import Floats
from rlcli.store.summaries import Description, Score
from rlcli.views.words import printable

WIDTH = 7.0  # inches: the text of a page
DPI = 200
INK, GREY, PALE = "#1f2328", "#59636e", "#e6e8eb"
REFERENCE_LINE: dict[str, Any] = {"color": INK, "linewidth": 1, "linestyle": (0, (4, 3))}

# From Okabe and Ito's palette for colour-blind readers. Its yellow is too faint for a line.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_DASHES = ("-", "-.", ":")
_MARKERS = "osD^vPX"
# Matplotlib's own font has no Chinese, Japanese or Korean.
_WIDER_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")
_LARGEST = 1e100


@dataclass(frozen=True)
class Plate:
    """A figure, its caption, and the numbers that it draws."""

    title: str
    caption: str
    figure: Figure
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]


class Offer(NamedTuple):
    """A figure that is not yet drawn. A report draws it unasked only if it `is_telling`."""

    name: str  # of its files
    draw: Callable[[], Plate]
    is_telling: Callable[[], bool] = lambda: True

    def renamed(self, name: str, after_title: str = "", before_caption: str = "") -> "Offer":
        """The same figure under another name, with words added to its title and caption."""

        def draw() -> Plate:
            plate = self.draw()
            caption = f"{before_caption} {plate.caption}".strip()
            return replace(plate, title=plate.title + after_title, caption=caption)

        return Offer(name, draw, self.is_telling)

    def headed(self, heading: str) -> "Offer":
        """With a heading inside the picture, which may be handed in without the page."""

        def draw() -> Plate:
            plate = self.draw()
            plate.figure.suptitle(short(heading, 70), size=9, color=GREY)
            return plate

        return self._replace(draw=draw) if heading else self


def on_request() -> bool:
    return False


class _Figure(Figure):
    """Keeps its look wherever it is saved, and shows itself in a notebook without pyplot."""

    def draw(self, renderer: Any) -> None:
        with look():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with look():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=DPI)
        return png.getvalue(), {"width": round(100 * self.get_figwidth())}


def look() -> AbstractContextManager[None]:
    """Matplotlib's settings while figures are made and saved, whatever the user's own are."""
    return matplotlib.rc_context(_settings())


@cache
def _settings() -> Any:
    installed = {font.name for font in fontManager.ttflist}
    # The user's backend and the like are no part of a look, and are left alone.
    parts = ("axes", "figure", "font", "grid", "legend", "lines", "savefig", "text", "xt", "yt")
    usual: Any = matplotlib.rcParamsDefault
    return {key: usual[key] for key in usual if key.startswith(parts)} | {
        "font.family": ["sans-serif", *(name for name in _WIDER_FONTS if name in installed)],
        "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
        "font.size": 9,
        "text.parse_math": False,  # A name may hold dollar signs.
        "text.color": INK,
        "axes.titlesize": 9,
        "axes.titlelocation": "left",
        "axes.edgecolor": GREY,
        "axes.labelcolor": INK,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "figure.constrained_layout.wspace": 0.06,
        "figure.constrained_layout.h_pad": 0.05,
        "grid.color": PALE,
        "xtick.color": GREY,
        "ytick.color": GREY,
        "xtick.labelsize": 8,
        "ytick.labelsize": 8,
        "legend.frameon": False,
        "legend.fontsize": 8.5,
        "lines.linewidth": 1.6,
        "pdf.fonttype": 42,  # Many journals refuse the default, Type 3.
        "savefig.dpi": DPI,
        "svg.fonttype": "none",  # Text stays text, to be searched and edited.
        "svg.hashsalt": "rlcli",  # The same run gives the same file.
    }


def panels(
    count: int, height: float, abreast: int = 1, projection: str | None = None
) -> tuple[Figure, list[Axes]]:
    """`height` is that of one row of panels, in inches."""
    abreast = min(abreast, count)
    shelves = math.ceil(count / abreast)
    figure = _Figure(figsize=(WIDTH, height * shelves + 0.4), layout="constrained")
    places = figure.add_gridspec(shelves, abreast)
    return figure, [figure.add_subplot(places[n], projection=projection) for n in range(count)]


def settle(figure: Figure) -> None:
    """Lay it out once. Left to itself, Matplotlib would do so twice for each file."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def log_scale(axes: Axes) -> None:
    """Up the side. Matplotlib's own labels are mathematics, which these figures do not parse."""
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(lambda value, _: wording.number(value, 1).replace(".0e", "e"))
    axes.yaxis.set_minor_formatter("")
    low, high = axes.get_ylim()
    if high < 20 * low:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def dashes(number: int) -> str:
    """Tells lines apart once the colours have run out."""
    return _DASHES[number // len(_COLOURS) % len(_DASHES)]


def in_family(number: int, family: int) -> dict[str, Any]:
    """A line's look. The first lines of all families share a colour, and so on."""
    return {"color": colour(number), "linestyle": dashes(number + family * len(_COLOURS))}


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def legend(figure: Figure, entries: Sequence[tuple[Any, str]]) -> None:
    """Under the figure, where it hides nothing."""
    labels = [short(label, 70) for _, label in entries]
    letters = int(14 * figure.get_figwidth())
    abreast = max(1, min(len(labels), letters // (max(map(len, labels)) + 7)))
    handles = [handle for handle, _ in entries]
    # Matplotlib drops a label that starts with an underscore, so the real ones go in afterwards.
    box = figure.legend(handles, ["-"] * len(labels), loc="outside lower center", ncols=abreast)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)
    figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(labels) / abreast))


def short(name: object, most: int = 40) -> str:
    """A name for a figure. Long ones tend to differ at their ends, so the middle gives way."""
    text = printable(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def plottable(values: ArrayLike) -> Floats:
    """NaN in place of what is missing, or has diverged beyond what an axis can span."""
    numbers = np.asarray(values, dtype=float)
    return np.where(np.abs(numbers) < _LARGEST, numbers, np.nan)


def mean_and_interval(statistics: Description | Score | None) -> Floats:
    """A saved metric's mean, and the two ends of its interval."""
    if not statistics:
        return np.full(3, np.nan)
    return plottable(np.array([statistics["mean"], *(statistics["ci95"] or [np.nan] * 2)], float))


def spanning(values: Floats) -> Normalize:
    """A colour scale from the least to the greatest."""
    known = values[~np.isnan(values)]
    low, high = (known.min(), known.max()) if known.size else (0, 0)
    # Matplotlib would widen an empty range only after the cells had been coloured.
    room = 0 if high - low > 1e-9 * abs(high) else max(abs(high) / 10, 0.1)
    return Normalize(low - room, high + room)


def ink_on(colours: NDArray[Any]) -> NDArray[np.str_]:
    """For each RGBA colour, one that can be read on it."""
    is_dark = (colours[..., :3] @ [0.3, 0.59, 0.11] < 0.5) & (colours[..., 3] > 0)
    return np.where(is_dark, "#ffffff", INK)


def seeds_drawn(drawn: int, total: int) -> str:
    if drawn < total:
        return f"the first {drawn:,} of {total:,} seeds"
    return "one seed" if total == 1 else f"{total:,} seeds"
