"""Values, policies, visits and Q over the variables of the states."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from rlcli.analysis.layout import NO_STATE, Axis, Layout, Panel
from rlcli.analysis.state_table import StateTable
from rlcli.formats.spreadsheet import guard
from rlcli.mdp.model import Floats, Ints
from rlcli.views import table_words as words
from rlcli.views.report import heat, style
from rlcli.views.report.style import Plate, plottable
from rlcli.views.words import printable

LONGEST_SIDE = 1000
_MOST_Q_PANELS = 24
_MANY_POINTS = 2000  # More go into an SVG as one image.
_FEWEST_FOR_A_SURFACE = 6
# Paul Tol's light palette: safe for colour-blind readers, and dark letters show on it.
_FILLS = ("#77aadd", "#ee8866", "#eedd88", "#44bb99", "#ffaabb", "#99ddff", "#bbcc33", "#aaaa00")

# For the known rows of the panel with some number, their colours or their texts.
Colours = Callable[[int, Ints], NDArray[Any]]
Texts = Callable[[int, Ints], list[str]]


def values_plate(table: StateTable, layout: Layout) -> Plate:
    values, name = plottable(table.values), words.value_name(table)
    caption = ""
    if layout.up:
        figure = _number_maps(table, layout, [values] * len(layout.panels), name)
    else:
        figure = _line(table, layout, values, name)
    if np.isnan(values[_known_rows(table, layout)]).any():
        caption = "Where a value diverged, it is left blank."
    return _plate(table, layout, "Values", caption, figure, {"value": values})


def has_surface(layout: Layout) -> bool:
    return all(
        axis and axis.is_numeric and len(axis.values) >= _FEWEST_FOR_A_SURFACE
        for axis in (layout.up, layout.across)
    )


def surface_plate(table: StateTable, layout: Layout) -> Plate:
    assert layout.up is not None
    values = np.append(np.where(table.known, plottable(table.values), np.nan), np.nan)
    shades = heat.value_shades([values[layout.rows]])
    figure, panels = style.panels(len(layout.panels), 3.2, abreast=2, projection="3d")
    # A label on the vertical axis would be cut off, so the title says what it holds.
    title = f"{words.value_name(table)}: {_title(table, layout)}"
    figure.suptitle(title, size=9, wrap=True, color=style.GREY)
    if not layout.panels[1:]:
        figure.set_size_inches(5, 4)
    x, y = np.meshgrid(layout.across.values, layout.up.values)
    axes: Any
    for axes, panel in zip(panels, layout.panels, strict=True):
        look = {"cmap": shades.cmap, "norm": shades.norm, "edgecolor": "white", "linewidth": 0.2}
        axes.plot_surface(x, y, values[panel.rows], rcount=30, ccount=30, **look)
        axes.set(xlabel=style.short(layout.across.name), ylabel=style.short(layout.up.name))
        axes.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()), zlim=shades.get_clim())
        axes.set(title=style.short(panel.title))
        axes.set_box_aspect((1, 1, 0.6), zoom=0.92)
        for axis, drawn in ((axes.xaxis, x), (axes.yaxis, y), (axes.zaxis, values)):
            axis.set_major_locator(MaxNLocator(5, integer=drawn.dtype.kind == "i"))
            axis.set_pane_color("white")
    caption = "The same values, as a surface."
    return _plate(table, layout, "Value surface", caption, figure, {"value": values})


def has_lines(layout: Layout) -> bool:
    """Whether one variable is a long run of numbers, and the other has only a few values."""
    if not layout.up or layout.panels[1:]:
        return False
    few, many = sorted((layout.up, layout.across), key=lambda axis: len(axis.values))
    return many.is_numeric and len(few.values) < _FEWEST_FOR_A_SURFACE <= len(many.values)


def lines_plate(table: StateTable, layout: Layout) -> Plate:
    assert layout.up is not None
    few, many, rows = layout.up, layout.across, layout.panels[0].rows
    if len(few.values) > len(many.values):
        few, many, rows = many, few, rows.T
    values = np.append(np.where(table.known, plottable(table.values), np.nan), np.nan)
    figure, axes, x = along(table, layout._replace(across=many))
    entries = []
    for place, (label, own) in enumerate(zip(few.labels, rows, strict=True)):
        mark = style.marker(place) if len(x) <= 40 else ""
        [line] = axes.plot(x, values[own], color=style.colour(place), marker=mark, markersize=3.5)
        entries.append((line, style.short(f"{few.name} {label}")))
    axes.set_ylabel(words.value_name(table))
    style.legend(figure, entries)
    caption = "The same values, as lines."
    return _plate(table, layout, "Value lines", caption, figure, {"value": values})


def visits_plate(table: StateTable, layout: Layout) -> Plate:
    visits, name = table.visits, "Visits (log scale)"
    assert visits is not None
    if layout.up:
        shades = heat.visit_shades(visits[_known_rows(table, layout)])
        figure, panels = _maps(table, layout, lambda _, rows: shades.to_rgba(visits[rows]))
        heat.colour_bar(figure, panels, shades, name)
    else:
        figure = _line(table, layout, visits, name)
        figure.axes[0].set_yscale("log")
        figure.axes[0].minorticks_off()
        figure.axes[0].yaxis.set_major_formatter("{x:,.0f}")
    caption = "How often each state was acted from. A rare state's value is a rough guess."
    return _plate(table, layout, "Visits", caption, figure, {"visits": visits})


def policy_plate(table: StateTable, layout: Layout) -> Plate:
    policy, rows = table.policy, _known_rows(table, layout)
    assert policy is not None
    figure = _policy_maps(table, layout, policy) if layout.up else _policy_dots(table, layout)
    caption = ""
    if table.has_chances and layout.up:
        caption = "A cell stands for its likeliest action. The CSV has the chance of every action."
    elif table.has_chances:
        caption = "A dot's area is the chance of that action."
    elif (np.count_nonzero(policy[rows], axis=1) > 1).any():
        marked = "has each sign, or one and a *" if layout.up else "has a dot for each"
        caption = f"Where actions tie, a state {marked}. The CSV lists them all."
    column = "chance" if table.has_chances else None
    numbers = _by_action(table, layout, policy, policy > 0, column)
    return Plate(words.policy_name(table), _caption(table, layout, caption), figure, *numbers)


def q_plate(table: StateTable, layout: Layout) -> Plate:
    assert table.q is not None
    q, name, actions = plottable(table.q), words.q_name(table), list(table.names.actions)
    caption = "An action that was never tried keeps its first value." * (table.source == "learned")
    if layout.up:
        pairs = [(panel, n) for panel in layout.panels for n in range(len(actions))]
        if pairs[_MOST_Q_PANELS:]:
            caption += f" The first {_MOST_Q_PANELS} of {len(pairs)} panels; the CSV has all."
        pairs = pairs[:_MOST_Q_PANELS]
        panels = [Panel(f"{actions[n]}, {each.title}".rstrip(", "), each.rows) for each, n in pairs]
        columns = [q[:, action] for _, action in pairs]
        figure = _number_maps(table, layout._replace(panels=panels), columns, name)
    else:
        # Each pair of a state and an action is a cell, and an illegal pair is no state.
        rows = layout.panels[0].rows
        pair = rows * len(actions) + np.arange(len(actions))[:, None]
        cells = np.where((rows == NO_STATE) | np.isnan(q.ravel()[pair]), NO_STATE, pair)
        by_pair = layout._replace(up=Axis("action", list(actions)), panels=[Panel("", cells)])
        figure = _number_maps(table, by_pair, [q.ravel()], name, per_row=len(actions))
    numbers = _by_action(table, layout, q, ~np.isneginf(table.q), "q")
    return Plate(f"{name} for each action", _caption(table, layout, caption), figure, *numbers)


def _known_rows(table: StateTable, layout: Layout) -> Ints:
    return np.asarray(layout.rows[table.known[layout.rows]])


def _line(table: StateTable, layout: Layout, numbers: NDArray[Any], name: str) -> Figure:
    figure, axes, x = along(table, layout)
    rows = layout.panels[0].rows[0]
    y = np.where((rows != NO_STATE) & table.known[rows], numbers[rows], np.nan)
    axes.plot(
        x,
        y,
        color=style.colour(0),
        linestyle="-" if layout.across.is_numeric else "",
        # A state between two that were never visited has no line to show it.
        marker="o" if len(x) <= 40 or np.isnan(y).any() else "",
        markersize=3.5 if len(x) <= 40 else 1.5,
        rasterized=len(x) > _MANY_POINTS,
    )
    axes.set_ylabel(name)
    return figure


def _policy_dots(table: StateTable, layout: Layout) -> Figure:
    assert table.policy is not None
    figure, axes, x = along(table, layout)
    rows, actions = layout.panels[0].rows[0], Axis("action", list(table.names.actions))
    shares = table.policy[rows] * ((rows != NO_STATE) & table.known[rows])[:, None]
    places, chosen = shares.nonzero()
    y = np.array(actions.values)[chosen] if actions.is_numeric else chosen
    side = float(np.clip(350 / max(len(x), len(actions.values) * 2), 1.5, 9))
    look: dict[str, Any] = {"color": style.colour(0), "rasterized": len(y) > _MANY_POINTS}
    if table.has_chances:
        axes.scatter(x[places], y, s=side**2 * shares[places, chosen], linewidths=0, **look)
    else:
        axes.plot(x[places], y, "o", markersize=side, markeredgewidth=0, **look)
    if actions.is_numeric:
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5], min_n_ticks=1))
    else:
        _ticks(axes.yaxis, actions, 3.0)
        axes.set_ylim(len(actions.values) - 0.5, -0.5)
    axes.set_ylabel("Action")
    return figure


def along(table: StateTable, layout: Layout) -> tuple[Figure, Axes, Floats]:
    """A figure with one variable along its foot, and where each of the values lies."""
    figure, (axes,) = style.panels(1, 2.9)
    across = layout.across
    axes.set_title(_title(table, layout), color=style.GREY, wrap=True)
    axes.set_xlabel(style.short(across.name))
    axes.grid(axis="y")
    if not across.is_numeric:
        _ticks(axes.xaxis, across, style.WIDTH - 1)
        return figure, axes, np.arange(len(across.values), dtype=float)
    x = np.array(across.values)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=x.dtype.kind == "i", steps=[1, 2, 5]))
    return figure, axes, x


def _number_maps(
    table: StateTable, layout: Layout, numbers: Sequence[Floats], name: str, per_row: int = 1
) -> Figure:
    """`numbers` has an array for each panel, with `per_row` entries for each row."""
    shown = [
        own[panel.rows[(panel.rows != NO_STATE) & table.known[panel.rows // per_row]]]
        for own, panel in zip(numbers, layout.panels, strict=True)
    ]
    shades = heat.value_shades(shown)
    largest = float(np.abs(shades.get_clim()).max())
    figure, panels = _maps(
        table,
        layout,
        lambda panel, rows: shades.to_rgba(numbers[panel][rows]),
        lambda panel, rows: [words.in_cell(value, largest) for value in numbers[panel][rows]],
        per_row,
    )
    heat.colour_bar(figure, panels, shades, name)
    return figure


def _policy_maps(table: StateTable, layout: Layout, policy: Floats) -> Figure:
    names = list(table.names.actions)
    signs = words.symbols(table.names.actions)
    used = np.flatnonzero(policy[_known_rows(table, layout)].any(axis=0))

    def texts(_: int, rows: Ints) -> list[str]:
        return [words.choice_sign(table, row, signs, "\n") for row in rows.tolist()]

    is_numeric = Axis("action", list(names)).is_numeric
    if len(used) > len(_FILLS) or (is_numeric and len(used) > 4):
        amounts = np.array(names if is_numeric else range(len(names)), float)
        low, high = amounts[used].min(), amounts[used].max()
        shades = ScalarMappable(Normalize(low, high), "cividis")
        if low < 0 < high:
            shades = ScalarMappable(Normalize(min(low, -high), max(-low, high)), "RdBu_r")
        figure, panels = _maps(
            table, layout, lambda _, rows: shades.to_rgba(amounts[policy[rows].argmax(1)]), texts
        )
        bar = heat.colour_bar(figure, panels, shades, "Action")
        bar.locator = MaxNLocator(integer=True)
        if not is_numeric:
            _ticks(bar.ax.yaxis, Axis("action", list(names)), 3.0)
            bar.ax.set_ylim(low, high)
        return figure
    fills = to_rgba_array(_FILLS[: len(used)])
    key = [
        (heat.swatch(fill), f"{signs[n]}  {names[n]}" if signs[n] != str(names[n]) else signs[n])
        for fill, n in zip(fills, used.tolist(), strict=True)
    ]
    # Chances and ties mix the colours of their actions.
    return _maps(table, layout, lambda _, rows: policy[rows][:, used] @ fills, texts, key=key)[0]


def _maps(
    table: StateTable,
    layout: Layout,
    colours: Colours,
    texts: Texts | None = None,
    per_row: int = 1,
    key: Sequence[tuple[Any, str]] = (),
) -> tuple[Figure, list[Axes]]:
    up, across, count = layout.up, layout.across, len(layout.panels)
    assert up is not None
    height, width = len(up.values), len(across.values)
    abreast = min(count, 2 if count == 4 or width > 8 else 3)
    # Cells need not be square, and are wider where that makes room for their numbers.
    wide = min(((style.WIDTH - 1.0) / abreast - 0.55) / width, 0.6)
    tall = min(max(wide, 1.5 / height), 0.4, (4.2 if count <= abreast else 2.4) / height)
    figure, panels = style.panels(count, tall * height + 0.6, abreast)
    figure.set_figwidth(abreast * (max(wide * width, 1.4) + 0.55) + 1.0)
    figure.suptitle(_title(table, layout), size=9, wrap=True, color=style.GREY)

    cells = [
        (panel.rows != NO_STATE) & table.known[panel.rows // per_row] for panel in layout.panels
    ]
    rows = [panel.rows[known] for panel, known in zip(layout.panels, cells, strict=True)]
    has_room = texts is not None and min(wide, tall) >= heat.SMALLEST_CELL
    written = [texts(*each) if texts and has_room else [] for each in enumerate(rows)]
    size = heat.type_size([text for own in written for text in own], wide, tall)
    for place, (axes, panel, known) in enumerate(zip(panels, layout.panels, cells, strict=True)):
        picture = np.ones((height, width, 4), np.float32)
        picture[panel.rows != NO_STATE] = to_rgba(style.PALE)
        picture[known] = colours(place, rows[place])
        heat.paint(axes, picture, min(wide, tall))
        if size:
            inks = style.ink_on(picture[known])
            for (y, x), text, ink in zip(np.argwhere(known), written[place], inks, strict=True):
                heat.write(axes, x, y, printable(text, keep="\n"), size, ink)
        if not up.runs_down:
            axes.invert_yaxis()
        _ticks(axes.xaxis, across, wide * width)
        _ticks(axes.yaxis, up, tall * height)
        axes.set(title=style.short(panel.title, 60 // abreast), xlabel=style.short(across.name))
        axes.set_ylabel("" if place % abreast else style.short(up.name))
    if not table.known[layout.rows // per_row].all():
        key = [*key, (heat.swatch(style.PALE), words.unknown_name(table))]
    if key:
        style.legend(figure, key)
    return figure, panels


def _ticks(side: Any, axis: Axis, inches: float) -> None:
    """A label for each value, or for every second, fifth and so on where they would touch."""
    is_x = side.axis_name == "x"
    longest = max(
        len(label) for label in Axis("", axis.values[:: len(axis.values) // 50 + 1]).labels
    )
    needs = 0.075 * min(longest, 18) + 0.06 if is_x else 0.16
    is_slanted = is_x and not axis.is_numeric and needs * len(axis.values) > inches
    least = (0.2 if is_slanted else needs) * len(axis.values) / inches
    step = next(n * 10**power for power in range(9) for n in (1, 2, 5) if n * 10**power >= least)
    first = -axis.values[0] % step if type(axis.values[0]) is int else 0
    places = range(int(first), len(axis.values), step)
    labels = Axis("", [axis.values[place] for place in places]).labels
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
    side.set_ticks(places, [style.short(label, 18) for label in labels], **slant)


def _title(table: StateTable, layout: Layout) -> str:
    """It names the slice, since a figure may be shown without its caption."""
    where = f", where {' and '.join(words.held(layout))}" if layout.fixed else ""
    return style.short(words.whose(table), 50) + style.short(where, 90)


def _caption(table: StateTable, layout: Layout, more: str) -> str:
    seed = "One seed." if table.source == "learned" else ""
    return " ".join(filter(None, [seed, words.slice_in_words(table, layout), more.strip()]))


def _plate(
    table: StateTable,
    layout: Layout,
    title: str,
    caption: str,
    figure: Figure,
    numbers: dict[str, NDArray[Any]],
) -> Plate:
    def lines() -> Iterator[Sequence[object]]:
        rows = _known_rows(table, layout)
        columns = [each[rows].tolist() for each in numbers.values()]
        yield from zip(*_coordinates(table, rows), *columns, strict=True)

    header = [*(variable.name for variable in table.variables), *numbers]
    return Plate(title, _caption(table, layout, caption), figure, header, lines())


def _by_action(
    table: StateTable, layout: Layout, numbers: Floats, listed: NDArray[Any], name: str | None
) -> tuple[list[str], Iterator[Sequence[object]]]:
    """A line for each `listed` pair of a state and an action, and its number if that is named."""

    def lines() -> Iterator[Sequence[object]]:
        known = _known_rows(table, layout)
        places, actions = listed[known].nonzero()
        rows, names = known[places], [guard(action) for action in table.names.actions]
        last = [numbers[rows, actions].tolist()] if name else []
        chosen = [names[action] for action in actions.tolist()]
        yield from zip(*_coordinates(table, rows), chosen, *last, strict=True)

    return [*(each.name for each in table.variables), "action", *filter(None, [name])], lines()


def _coordinates(table: StateTable, rows: Ints) -> Iterator[list[object]]:
    for variable in table.variables:
        values = [guard(each) if isinstance(each, str) else each for each in variable.values]
        yield [values[place] for place in variable.places[rows].tolist()]
