"""Laying states out along their variables: a line for one, a map for two, panels for a third."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rlcli.analysis.state_table import StateTable
from rlcli.analysis.variables import NO_PLACE, are_numbers
from rlcli.errors import InputError, some_of
from rlcli.mdp.model import Flags, Ints
from rlcli.mdp.names import Value, Variable
from rlcli.wording import brief

NO_STATE = -1
MOST_LISTED = 21  # With no more states than this, a list says more than a line.
_MOST_PANELS = 12


@dataclass(frozen=True)
class Slicing:
    """The user's choice: the variables up, across and over panels, and values for the others."""

    axes: Sequence[str] = ()
    fix: Mapping[str, object] = field(default_factory=dict)  # a value, or a range as "2..5"

    @classmethod
    def of(cls, axes: str | Sequence[str] | None, fix: Mapping[str, object] | None) -> "Slicing":
        """`axes` can be one text, with commas."""
        if not isinstance(fix or {}, Mapping):
            raise InputError(f"fix should be a dictionary such as {{'dealer': 10}}, not {fix!r}.")
        names = axes.split(",") if isinstance(axes, str) else axes or ()
        return cls([str(name).strip() for name in names], fix or {})

    def __bool__(self) -> bool:
        return bool(self.axes or self.fix)


class Axis(NamedTuple):
    name: str
    values: list[Value]
    is_cropped: bool = False

    @property
    def is_numeric(self) -> bool:
        return are_numbers(self.values)

    @property
    def labels(self) -> list[str]:
        return [brief(value) for value in self.values]

    @property
    def runs_down(self) -> bool:
        """Numbers rise up the page, but rows and words are read from the top."""
        return self.name == "row" or not self.is_numeric


class Panel(NamedTuple):
    title: str
    rows: Ints  # [up, across]: the table's row at each place, or NO_STATE


class Layout(NamedTuple):
    across: Axis
    up: Axis | None
    panels: list[Panel]
    fixed: dict[str, Value]

    @property
    def rows(self) -> Ints:
        every = np.concatenate([panel.rows.ravel() for panel in self.panels])
        return np.asarray(every[every != NO_STATE])


def has_axes(table: StateTable) -> bool:
    """Whether its states are better drawn along their variables than listed."""
    varying = [each for each in table.variables if len(_places(each, table.known)) > 1]
    if len(varying) == 1:
        return are_numbers(varying[0].values) and int(table.known.sum()) > MOST_LISTED
    return bool(varying)


def lay_out(table: StateTable, slicing: Slicing, longest: int) -> Layout:
    """A map's sides are cropped to `longest` values. What is neither drawn nor fixed by the user is
    fixed at its most visited value."""
    by_name = {variable.name: variable for variable in table.variables}
    _check(slicing, by_name)
    inside = np.all([each.places != NO_PLACE for each in by_name.values()], axis=0)
    for name, wanted in slicing.fix.items():
        inside &= np.isin(by_name[name].places, _matching(by_name[name], wanted))
    if not (inside & table.known).any():
        where = ", ".join(f"{name}={wanted}" for name, wanted in slicing.fix.items())
        which = "that has actions" if table.source == "exact" else "that was visited"
        raise InputError(f"there is no state{f' with {where}' if where else ''} {which}.")

    drawn = [by_name[name] for name in slicing.axes] or _chosen(table, inside & table.known)
    weights = table.known * (1 if table.visits is None else table.visits)
    fixed = {}
    for name, variable in by_name.items():
        if all(variable is not each for each in drawn):
            place = _commonest(variable, inside, weights)
            inside &= variable.places == place
            fixed[name] = variable.values[place]

    limits = [longest, longest, _MOST_PANELS] if drawn[1:] else [len(inside)]
    axes, positions = [], []
    for variable, limit in zip(drawn, limits, strict=False):
        places = _span(variable, inside, table.known)
        centre = int(np.searchsorted(places, _commonest(variable, inside, weights)))
        first = max(0, min(centre - limit // 2, len(places) - limit))
        kept = places[first : first + limit]
        inside &= np.isin(variable.places, kept)
        values = [variable.values[place] for place in kept.tolist()]
        axes.append(Axis(variable.name, values, len(kept) < len(places)))
        positions.append(np.searchsorted(kept, variable.places))
    return _arranged(axes, positions, inside, fixed)


def _arranged(
    axes: list[Axis], positions: Sequence[Ints], inside: Flags, fixed: dict[str, Value]
) -> Layout:
    rows = np.full([len(axis.values) for axis in axes], NO_STATE)
    rows[tuple(along[inside] for along in positions)] = np.flatnonzero(inside)
    if len(axes) == 1:
        return Layout(axes[0], None, [Panel("", rows[None])], fixed)
    if len(axes) == 2:
        return Layout(axes[1], axes[0], [Panel("", rows)], fixed)
    titles = [f"{axes[2].name} {label}" for label in axes[2].labels]
    panels = [Panel(title, rows[..., place]) for place, title in enumerate(titles)]
    return Layout(axes[1], axes[0], panels, fixed)


def _check(slicing: Slicing, by_name: Mapping[str, Variable]) -> None:
    for name in (*slicing.axes, *slicing.fix):
        if name not in by_name:
            raise InputError(f"unknown axis '{name}'. Choose from: {some_of(by_name, 24)}.")
    if len(slicing.axes) > 3 or len(set(slicing.axes)) < len(slicing.axes):
        raise InputError("axes: name up to three different ones: up, across and over the panels.")


def _matching(variable: Variable, wanted: object) -> list[int]:
    """The places of a value, or of a range. Between the middles of bins, the nearest."""
    if isinstance(wanted, range) and wanted.step == 1:
        wanted = f"{wanted.start}..{wanted.stop - 1}"
    text = str(int(wanted) if isinstance(wanted, bool) else wanted).strip()
    labels = [brief(value) for value in variable.values]
    found = [n for n, label in enumerate(labels) if label.casefold() == str(wanted).casefold()]
    if not are_numbers(variable.values):
        found = [labels.index(text)] if text in labels else found
        choices = f"Choose from: {some_of(labels, 24)}."
    else:
        found = found or _matching_numbers(np.array(variable.values), text)
        choices = f"It runs from {labels[0]} to {labels[-1]}. Write a range as LOW..HIGH."
    if not found:
        raise InputError(f"{variable.name} is never '{wanted}'. {choices}")
    return found


def _matching_numbers(values: Ints, text: str) -> list[int]:
    low, is_range, high = text.partition("..")
    try:
        least, most = float(low), float(high if is_range else low)
    except ValueError:
        return []
    if values.dtype.kind == "f" and not is_range and len(values) > 1:
        distances = np.abs(values - least)
        return [int(distances.argmin())] if distances.min() <= np.diff(values).max() / 2 else []
    return np.flatnonzero((least <= values) & (values <= most)).tolist()


def _chosen(table: StateTable, rows: Flags) -> list[Variable]:
    """The two variables with the most values, in their own order, and a third if it has few."""
    counts = {each.name: len(_places(each, rows)) for each in table.variables}
    ranked = sorted(table.variables, key=lambda each: -counts[each.name])
    if table.grid:
        ranked.sort(key=lambda each: each.name not in ("row", "column"))
    ranked = [each for each in ranked if counts[each.name] > 1] or ranked[:1]
    names = list(counts)
    sides = sorted(ranked[:2], key=lambda each: (each.name == "x", names.index(each.name)))
    return sides + [each for each in ranked[2:] if counts[each.name] <= _MOST_PANELS][:1]


def _places(variable: Variable, rows: Flags) -> Ints:
    places = variable.places[rows]
    return np.flatnonzero(np.bincount(places[places != NO_PLACE]))


def _span(variable: Variable, inside: Flags, known: Flags) -> Ints:
    """Of numbers, all from the least known to the greatest, so that gaps show."""
    places = _places(variable, inside & known)
    return np.arange(places[0], places[-1] + 1) if are_numbers(variable.values) else places


def _commonest(variable: Variable, inside: Flags, weights: Ints) -> int:
    return int(np.bincount(variable.places[inside], weights[inside]).argmax())
