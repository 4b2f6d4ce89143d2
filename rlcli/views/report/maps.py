"""Heat maps on a grid: values and visits, with the greedy policy and its path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullFormatter
from numpy.typing import NDArray

from rlcli.analysis.seed_view import SeedView
from rlcli.formats.spreadsheet import guard
from rlcli.mdp.model import Floats, Ints
from rlcli.mdp.names import KING_MOVES, Grid
from rlcli.store.run import Run
from rlcli.views.report import style
from rlcli.views.report.style import Plate, plottable
from rlcli.views.terminal.paths import outcome

# Cells that have no value of their own: a colour, and a name for the legend.
_TERRAIN = {
    "#": ("#62686f", "wall"),
    "C": ("#b4b9c0", "cliff (C)"),
    "H": ("#b4b9c0", "hole (H)"),
    "G": ("#ffffff", "goal (G)"),
    "X": ("#ffffff", "exit, with its reward"),
}
_PATH = "#ff9e6d"
_TALLEST_MAP = 3.6  # inches
_SMALLEST_CELL = 0.11  # inches. Arrows and letters in smaller ones cannot be read.


@dataclass(frozen=True)
class _Map:
    """One seed's table, with an entry for each cell."""

    view: SeedView
    grid: Grid
    kinds: NDArray[np.str_]
    visits: Ints
    values: Floats
    actions: Ints

    @classmethod
    def of(cls, run: Run) -> "_Map":
        view, grid = SeedView.of(run, None), run.names.grid
        assert grid is not None
        kinds = np.array(list("".join(grid.rows)))
        # With a horizon or a history, a cell has several rows. The most visited stands for it.
        visits = run.visits[view.position].reshape(-1, len(kinds))
        rows = visits.argmax(axis=0) * len(kinds) + np.arange(len(kinds))
        return cls(
            view, grid, kinds, visits.sum(axis=0), view.q[rows].max(axis=1), view.choices[rows]
        )

    @property
    def visited(self) -> Ints:
        """But for a cell that has since become a wall."""
        return np.flatnonzero(self.visits * (self.kinds != "#"))

    @property
    def has_policy(self) -> bool:
        return not self.view.run.predicts


def map_plates(runs: list[Run]) -> list[Plate]:
    """The runs' grids must be of one size."""
    maps = [_Map.of(run) for run in runs]
    return [_values_plate(maps), _visits_plate(maps)]


def _values_plate(maps: list[_Map]) -> Plate:
    values = [plottable(each.values[each.visited]) for each in maps]
    shades = ScalarMappable(style.spanning(np.concatenate(values)), "viridis")
    title, axis = "Values", "Learned value"
    caption = "One seed of each run." if maps[1:] else "One seed."
    if maps[0].has_policy:
        title, axis = "Values and greedy policy", "Learned value, max Q"
        caption += " It has the commonest greedy path. An arrow is a cell's greedy action."
        if any(each.view.run.is_stochastic for each in maps):
            caption += " The path is one way that it can go: chance can lead elsewhere."
    if any(each.view.run.names.observations for each in maps):
        caption += " The agent sees more than its cell: each shows the case that it met most often."
    if any(np.isnan(each).any() for each in values):
        caption += " Where a value diverged, its cell is blank."
    figure = _figure(maps, values, shades, axis)
    return Plate("values", title, caption, figure, _columns("value"), _rows(maps, values))


def _visits_plate(maps: list[_Map]) -> Plate:
    visits = [each.visits[each.visited] for each in maps]
    counts = np.concatenate(visits)
    power_below = 10 ** np.floor(np.log10(counts.min()))
    shades = ScalarMappable(LogNorm(power_below, max(counts.max(), 10 * power_below)), "YlGnBu")
    caption = "How often the same seed acted from each cell. A rare cell's value is a rough guess."
    figure = _figure(maps, visits, shades, "Visits (log scale)")
    return Plate("visits", "Visits", caption, figure, _columns("visits"), _rows(maps, visits))


def _figure(maps: list[_Map], numbers: Sequence[Any], shades: ScalarMappable, axis: str) -> Figure:
    grid = maps[0].grid
    abreast = 1 if len(maps) == 1 or grid.width > 2 * grid.height else 2
    # In inches. The constants are the room for ticks, labels, titles and the colour bar.
    room = (style.WIDTH - 1.0) / abreast - 0.55
    cell = min(room / grid.width, _TALLEST_MAP / grid.height)
    figure, panels = style.panels(len(maps), max(cell * grid.height, 0.8) + 0.65, abreast)
    figure.set_figwidth(abreast * (max(cell * grid.width, 2.4) + 0.55) + 1.0)
    entries: dict[str, Any] = {}
    for axes, each, own in zip(panels, maps, numbers, strict=True):
        entries |= _draw(axes, each, shades.to_rgba(own), cell)
    bar = figure.colorbar(
        shades, ax=panels, label=axis, pad=0.03, shrink=0.9, aspect=6 * figure.get_figheight()
    )
    if isinstance(shades.norm, LogNorm):
        bar.ax.yaxis.set_major_formatter("{x:,.0f}")
        bar.ax.yaxis.set_minor_formatter(NullFormatter())
    if entries:
        style.legend(figure, [(handle, label) for label, handle in entries.items()])
    # Laying out axes of a fixed shape can push titles off the figure, so cells are squared last.
    figure.draw_without_rendering()
    figure.set_layout_engine(None)
    is_thin_strip = not 1 / 30 < grid.height / grid.width < 30
    for axes in panels:
        axes.set_aspect("auto" if is_thin_strip else "equal")
    return figure


def _draw(axes: Axes, chart: _Map, colours: Any, cell: float) -> dict[str, Any]:
    """Gives the legend. `colours` are the visited cells', and `cell` is a side in inches."""
    grid = chart.grid
    entries: dict[str, Any] = {}
    picture = np.full((len(chart.kinds), 4), to_rgba(style.PALE), dtype=np.float32)
    picture[chart.visited] = colours
    for kind, (colour, label) in _TERRAIN.items():
        if (cells := (chart.kinds == kind) & ((chart.visits == 0) | (kind == "#"))).any():
            picture[cells] = to_rgba(colour)
            entries[label] = Patch(facecolor=colour, edgecolor=style.GREY, linewidth=0.5)
    if (np.isin(chart.kinds, ["S", "."]) & (chart.visits == 0)).any():
        entries["never visited"] = Patch(facecolor=style.PALE, edgecolor=style.GREY, linewidth=0.5)
    pixels = (picture * 255).astype(np.uint8).reshape(grid.height, grid.width, 4)
    axes.imshow(pixels, interpolation="none", aspect="auto")
    axes.autoscale(False)
    _label(axes, chart)
    if chart.has_policy:
        _draw_path(axes, chart, cell)
        entries["greedy path"] = Line2D([], [], color=_PATH, linewidth=5)
    if cell >= _SMALLEST_CELL:
        ink = style.ink_on(picture)
        _draw_cells(axes, chart, ink, cell)
        if chart.has_policy:
            ink[chart.view.states] = style.INK
            _draw_arrows(axes, chart, ink)
    return entries


def _label(axes: Axes, chart: _Map) -> None:
    view, grid = chart.view, chart.grid
    title = (
        f"{style.short(view.run.label.removeprefix('algorithm '), 30)}, seed "
        f"{view.run.seeds[view.position]}"
    )
    if chart.has_policy:
        title += f"\n{outcome(view)}"
        title += f" ({view.share:.0%} of seeds)" if len(view.run.scores) > 1 else ""
    axes.set_title(title, size=8.5)
    axes.set(xlabel="Column", ylabel="Row")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5], min_n_ticks=1))
    if any(grid.wind) and grid.width <= 20:
        columns = [
            f"{column}\n↑{push}" if push else column for column, push in enumerate(grid.wind)
        ]
        axes.set_xticks(range(grid.width), map(str, columns))
        axes.set_xlabel("Column, and its wind")
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, linewidth=0.5)


def _draw_path(axes: Axes, chart: _Map, cell: float) -> None:
    """A band wide enough for the arrows to lie on."""
    rows, columns = np.divmod(chart.view.states, chart.grid.width)
    points = max(0.3 * cell * 72, 1.2)
    axes.plot(columns, rows, color=_PATH, linewidth=points, solid_capstyle="round", zorder=2)
    # A path that never leaves its cell would otherwise not show.
    axes.plot(columns[-1], rows[-1], "o", color=_PATH, markersize=1.4 * points + 1, zorder=2)


def _draw_cells(axes: Axes, chart: _Map, ink: Any, cell: float) -> None:
    """The lines between cells, and a letter in a corner of those that have one."""
    grid = chart.grid
    lines: dict[str, Any] = {"colors": "white", "linewidths": 0.5, "alpha": 0.5, "zorder": 1}
    axes.hlines(np.arange(grid.height) - 0.5, -0.5, grid.width - 0.5, **lines)
    axes.vlines(np.arange(grid.width) - 0.5, -0.5, grid.height - 0.5, **lines)
    for state in np.flatnonzero(~np.isin(chart.kinds, [".", "#"])).tolist():
        row, column = divmod(state, grid.width)
        letter = f"{grid.exits[state]:+g}" if state in grid.exits else chart.kinds[state]
        corner = (column - 0.46, row - 0.44)
        size = min(15 * cell + 2, 11)
        axes.text(
            *corner, letter, color=ink[state], size=size, va="top", weight="bold", in_layout=False
        )


def _draw_arrows(axes: Axes, chart: _Map, ink: Any) -> None:
    names = chart.view.run.names.actions
    moves = np.array([KING_MOVES.get(str(name), (0, 0)) for name in names], dtype=float)
    states = chart.visited[moves[chart.actions[chart.visited]].any(axis=1)]
    if not states.size:
        return
    down, right = moves[chart.actions[states]].T
    rows, columns = np.divmod(states, chart.grid.width)
    axes.quiver(
        columns,
        rows,
        right,
        down,
        color=ink[states],
        pivot="middle",
        angles="xy",
        units="x",
        scale=2.5,
        width=0.045,
        headwidth=4.5,
        headlength=4,
        headaxislength=3.6,
        zorder=3,
    )


def _columns(shown: str) -> list[str]:
    return ["run", "seed", "state", "row", "column", shown, "action", "path_step"]


def _rows(maps: list[_Map], numbers: Sequence[Any]) -> Iterator[Sequence[object]]:
    for chart, own in zip(maps, numbers, strict=True):
        view, states = chart.view, chart.visited
        whose = (guard(view.run.label), int(view.run.seeds[view.position]))
        names = [guard(name) if chart.has_policy else "" for name in view.run.names.actions]
        path = list(enumerate(view.states)) if chart.has_policy else []
        first_step = {state: step for step, state in reversed(path)}
        cells = zip(states.tolist(), own.tolist(), chart.actions[states].tolist(), strict=True)
        for state, figure, action in cells:
            place = divmod(state, chart.grid.width)
            yield *whose, state, *place, figure, names[action], first_step.get(state)
