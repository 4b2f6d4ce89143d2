"""Heat maps on a grid: values, visits and Q, with the policy and its path."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from rlcli.analysis.state_table import StateTable
from rlcli.formats.spreadsheet import guard
from rlcli.mdp.model import Floats, Ints
from rlcli.mdp.names import KING_MOVES, MOVES, Grid
from rlcli.views import routes
from rlcli.views import table_words as words
from rlcli.views.report import heat, style
from rlcli.views.report.style import Plate, plottable

# Cells that have no value of their own: a colour, and a name for the legend.
TERRAIN = {
    "#": ("#62686f", "wall"),
    "C": ("#b4b9c0", "cliff (C)"),
    "H": ("#b4b9c0", "hole (H)"),
    "G": ("#ffffff", "goal (G)"),
    "X": ("#ffffff", "exit, with its reward"),
}
_PATH = "#ff9e6d"
_SMALLEST_NUMBERED = 0.4  # inches: a cell with room for a number between its arrows
_MOST_WEDGED = 2500  # cells

Legend = dict[str, Any]


@dataclass(frozen=True)
class _Map:
    """One table, with an entry for each cell."""

    table: StateTable
    grid: Grid
    kinds: NDArray[np.str_]
    known: Ints  # the cells that have a value
    rows: Ints  # the table's row for each of those
    visits: Ints

    @classmethod
    def of(cls, table: StateTable) -> "_Map":
        grid = table.grid
        assert grid is not None
        kinds = np.array(list("".join(grid.rows)))
        # With a horizon or a history, a cell has several rows. The most visited stands for it.
        weights = (table.known if table.visits is None else table.visits).reshape(-1, len(kinds))
        known = np.flatnonzero(weights.any(axis=0) & (kinds != "#"))  # It may have become a wall.
        rows = weights.argmax(axis=0)[known] * len(kinds) + known
        return cls(table, grid, kinds, known, rows, weights.sum(axis=0)[known])

    @property
    def path(self) -> list[int]:
        seed = self.table.seed
        return seed.states if seed and self.table.policy is not None else []


def values_plate(tables: list[StateTable]) -> Plate:
    """The tables' grids must be of one size."""
    maps, first = [_Map.of(table) for table in tables], tables[0]
    values = [plottable(each.table.values[each.rows]) for each in maps]
    shades = heat.value_shades(values)
    largest = float(np.abs(shades.get_clim()).max())

    def draw(axes: Axes, place: int, cell: float) -> Legend:
        texts = []
        if cell >= _SMALLEST_NUMBERED:
            texts = [words.in_cell(value, largest) for value in values[place].tolist()]
        return _draw(axes, maps[place], shades.to_rgba(values[place]), cell, texts)

    names = {words.value_name(table) for table in tables}
    axis = names.pop() if len(names) == 1 else "Largest entry in the table"
    policies = {words.policy_name(table) for table in tables}
    title = "Values"
    if first.policy is not None:
        title += f" and {policies.pop().lower() if len(policies) == 1 else 'policy'}"
    caption = " ".join(_about(tables))
    if any(np.isnan(each).any() for each in values):
        caption += " Where a value diverged, its cell is blank."
    figure = _figure(maps, draw, shades, axis)
    return Plate(title, caption.strip(), figure, _columns("value"), _rows(maps, values))


def _about(tables: list[StateTable]) -> Iterator[str]:
    first = tables[0]
    if first.source == "learned":
        yield "One seed of each run." if tables[1:] else "One seed."
        if first.policy is not None:
            yield "It has the commonest path."
    if any(table.has_chances for table in tables):
        yield "The longer an arrow, the likelier its action."
    elif any(table.rule == "best" for table in tables):
        yield "A cell has an arrow for each of its best actions."
    elif first.policy is not None:
        yield "An arrow is the action taken in its cell."
    if first.policy is not None and any(t.seed and t.seed.run.is_stochastic for t in tables):
        yield "The path is one way that it can go: chance can lead elsewhere."
    if any(len(table.rows) > len(table.names.states) for table in tables):
        yield "The agent sees more than its cell: each shows the case that it met most often."


def visits_plate(tables: list[StateTable]) -> Plate:
    maps = [_Map.of(table) for table in tables]
    visits = [each.visits for each in maps]
    shades = heat.visit_shades(np.concatenate(visits))

    def draw(axes: Axes, place: int, cell: float) -> Legend:
        return _draw(axes, maps[place], shades.to_rgba(visits[place]), cell, [])

    caption = "How often each cell was acted from. A rare cell's value is a rough guess."
    figure = _figure(maps, draw, shades, "Visits (log scale)")
    return Plate("Visits", caption, figure, _columns("visits"), _rows(maps, visits))


def has_wedges(table: StateTable) -> bool:
    """Whether its Q fits the four wedges of a cell. Any other action must be a cell's only one."""
    if table.q is None or not table.grid or len(table.names.states) > _MOST_WEDGED:
        return False
    is_move = np.array([name in MOVES for name in table.names.actions])
    legal = ~np.isneginf(table.q[table.known])
    return bool((legal[legal[:, ~is_move].any(axis=1)].sum(axis=1) == 1).all())


def q_plate(table: StateTable) -> Plate:
    assert table.q is not None
    chart, names = _Map.of(table), list(table.names.actions)
    places, actions = (~np.isneginf(table.q[chart.rows])).nonzero()
    cells, q = chart.known[places], plottable(table.q[chart.rows[places], actions])
    shades = heat.value_shades([q])
    largest = float(np.abs(shades.get_clim()).max())
    centres = np.column_stack(np.divmod(cells, chart.grid.width)[::-1])
    ways = np.array([MOVES.get(str(name), (0, 0))[::-1] for name in names])[actions]
    is_chosen = np.ones(len(q), bool)
    if table.policy is not None:
        is_chosen = table.policy[chart.rows[places], actions] > 0

    def draw(axes: Axes, _: int, cell: float) -> Legend:
        colours, ground = shades.to_rgba(q), np.zeros((len(chart.known), 4))
        np.add.at(ground, places, colours / np.bincount(places)[places, None])  # for letters' ink
        entries = _draw_ground(axes, chart, ground.clip(0, 1), cell)[0]
        shapes = [centre + _wedge(way) for centre, way in zip(centres, ways, strict=True)]
        axes.add_collection(PolyCollection(shapes, fc=colours, ec="white", linewidths=0.5))
        texts = [words.in_cell(value, largest) for value in q.tolist()]
        if size := heat.type_size(texts, 0.4 * cell, 0.22 * cell):
            spots, inks = centres + ways * [0.29, 0.35], style.ink_on(colours)
            for (x, y), text, ink, is_bold in zip(spots, texts, inks, is_chosen, strict=True):
                heat.write(axes, x, y, text, size, ink)
                axes.texts[-1].set_fontweight("bold" if is_bold and is_plain else "normal")
        return entries

    is_plain = not table.has_chances
    caption = "Each wedge is the move towards its side." + " The policy's are in bold." * is_plain
    if table.source == "learned":
        caption += " One seed. An action that was never tried keeps its first value."
    lines = (
        (cell, *divmod(cell, chart.grid.width), guard(names[action]), value)
        for cell, action, value in zip(cells.tolist(), actions.tolist(), q.tolist(), strict=True)
    )
    name = words.q_name(table)
    figure = _figure([chart], draw, shades, name)
    columns = ["state", "row", "column", "action", "q"]
    return Plate(f"{name} for each action", caption, figure, columns, lines)


def _wedge(way: Ints) -> Floats:
    """The quarter of a cell that lies that way, or for no way the whole cell."""
    if not way.any():
        return np.array([[-0.5, -0.5], [-0.5, 0.5], [0.5, 0.5], [0.5, -0.5]])
    return np.array([[0, 0], (way + way[::-1]) / 2, (way - way[::-1]) / 2])


def _figure(
    maps: list[_Map], draw: Callable[[Axes, int, float], Legend], shades: ScalarMappable, axis: str
) -> Figure:
    grid = maps[0].grid
    abreast = 1 if grid.width > 2 * grid.height else 2
    figure, panels, cell = heat.panels(len(maps), grid.height, grid.width, abreast)
    entries: Legend = {}
    for place, axes in enumerate(panels):
        entries |= draw(axes, place, cell)
    heat.colour_bar(figure, panels, shades, axis)
    if entries:
        style.legend(figure, [(handle, label) for label, handle in entries.items()])
    # Laying out axes of a fixed shape can push titles off the figure, so cells are squared last.
    style.settle(figure)
    is_thin_strip = not 1 / 30 < grid.height / grid.width < 30
    for axes in panels:
        axes.set_aspect("auto" if is_thin_strip else "equal")
    return figure


def _draw(axes: Axes, chart: _Map, colours: Any, cell: float, texts: list[str]) -> Legend:
    """`colours` and `texts` are the known cells', and `cell` is a side in inches."""
    entries, ink = _draw_ground(axes, chart, colours, cell)
    size = heat.type_size(texts, 0.56 * cell, 0.3 * cell)
    if chart.path:
        assert chart.table.seed is not None
        _draw_path(axes, chart, cell)
        entries[routes.path_name(chart.table.seed.run)] = Line2D([], [], color=_PATH, linewidth=5)
        ink[chart.path] = style.INK
    if size:
        for state, text in zip(chart.known.tolist(), texts, strict=True):
            row, column = divmod(state, chart.grid.width)
            heat.write(axes, column, row, text, size, ink[state])
            if state in chart.path:
                axes.texts[-1].set_bbox({"boxstyle": "round,pad=0.15", "fc": _PATH, "lw": 0})
    if cell >= heat.SMALLEST_CELL and chart.table.policy is not None:
        _draw_arrows(axes, chart, chart.table.policy[chart.rows], ink, around=bool(size))
    return entries


def _draw_ground(axes: Axes, chart: _Map, colours: Any, cell: float) -> tuple[Legend, Any]:
    """The cells and their letters. Gives the legend, and an ink that shows on each cell."""
    grid, entries = chart.grid, {}
    picture = np.full((len(chart.kinds), 4), to_rgba(style.PALE), dtype=np.float32)
    picture[chart.known] = colours
    is_blank = ~np.isin(np.arange(len(chart.kinds)), chart.known)
    for kind, (colour, label) in TERRAIN.items():
        if (cells := (chart.kinds == kind) & is_blank).any():
            picture[cells] = to_rgba(colour)
            entries[label] = heat.swatch(colour)
    if (np.isin(chart.kinds, ["S", "."]) & is_blank).any():
        entries[words.unknown_name(chart.table)] = heat.swatch(style.PALE)
    heat.paint(axes, picture.reshape(grid.height, grid.width, 4), cell)
    _label(axes, chart)
    ink = style.ink_on(picture)
    if cell >= heat.SMALLEST_CELL:
        draw_letters(axes, grid, ink, cell)
    return entries, ink


def _label(axes: Axes, chart: _Map) -> None:
    seed, grid = chart.table.seed, chart.grid
    title = textwrap.fill(style.short(words.whose(chart.table), 70), 35)
    if seed and chart.path:
        title += f"\n{routes.caption(seed)}"
        if len(seed.run.scores) > 1:
            title += f"\n{seed.share:.0%} of seeds have this path"
    axes.set_title(title, size=8.5)
    axes.set(xlabel="Column", ylabel="Row")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5], min_n_ticks=1))
    if any(grid.wind) and grid.width <= 20:
        columns = [
            f"{column}\n↑{push}" if push else column for column, push in enumerate(grid.wind)
        ]
        axes.set_xticks(range(grid.width), map(str, columns))
        axes.set_xlabel("Column, and its wind")


def _draw_path(axes: Axes, chart: _Map, cell: float) -> None:
    """A band wide enough for the arrows to lie on."""
    rows, columns = np.divmod(chart.path, chart.grid.width)
    points = max(0.26 * cell * 72, 1.2)
    axes.plot(columns, rows, color=_PATH, linewidth=points, solid_capstyle="round", zorder=2)
    # A path that never leaves its cell would otherwise not show.
    axes.plot(columns[-1], rows[-1], "o", color=_PATH, markersize=1.4 * points + 1, zorder=2)


def draw_letters(axes: Axes, grid: Grid, ink: Any, cell: float) -> None:
    """In a corner of the cells that have one."""
    look: dict[str, Any] = {"size": min(15 * cell + 2, 11), "va": "top", "weight": "bold"}
    for state, kind in enumerate("".join(grid.rows)):
        if kind not in ".#":
            row, column = divmod(state, grid.width)
            letter = f"{grid.exits[state]:+g}" if state in grid.exits else kind
            axes.text(column - 0.46, row - 0.44, letter, color=ink[state], in_layout=False, **look)


def _draw_arrows(axes: Axes, chart: _Map, shares: Floats, ink: Any, around: bool) -> None:
    """Across the middle of a cell. Several start from it, and `around` a number they keep clear."""
    moves = np.array([KING_MOVES.get(str(name), (0, 0)) for name in chart.table.names.actions])
    places, actions = ((shares >= 0.01) & moves.any(axis=1)).nonzero()
    if not places.size:
        return
    states, (down, right) = chart.known[places], moves[actions].T
    rows, columns = np.divmod(states, chart.grid.width)
    scale = np.sqrt(shares[places, actions]) if chart.table.has_chances else 1.0
    start, length = -0.2, 0.4
    if around:
        start, length = 0.29, 0.18
    elif (np.count_nonzero(shares, axis=1) > 1).any():
        start, length = 0.0, 0.42
    axes.quiver(
        columns + start * right,
        rows + start * down,
        length * scale * right,
        length * scale * down,
        color=ink[states],
        angles="xy",
        scale_units="xy",
        scale=1,
        units="x",
        width=0.035 if around else 0.045,
        headwidth=4.5,
        headlength=4,
        headaxislength=3.6,
        zorder=3,
    )


def _columns(shown: str) -> list[str]:
    return ["run", "seed", "state", "row", "column", shown, "action", "path_step"]


def _rows(maps: list[_Map], numbers: Sequence[Any]) -> Iterator[Sequence[object]]:
    for chart, own in zip(maps, numbers, strict=True):
        table, seed = chart.table, chart.table.seed
        whose = (guard(table.label), seed and int(seed.run.seeds[seed.position]))
        first_step = {state: step for step, state in reversed(list(enumerate(chart.path)))}
        cells = (chart.known.tolist(), own.tolist(), words.choices_in_words(table, chart.rows))
        for state, figure, action in zip(*cells, strict=True):
            place = divmod(state, chart.grid.width)
            yield *whose, state, *place, figure, action, first_step.get(state)
