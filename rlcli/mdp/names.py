"""What states and actions are called, and where they lie on a grid."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.errors import InputError, unknown

Label = int | str
Value = int | float | str  # of one variable of a state

# A move's change of row and column, by the name of its action.
MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
KING_MOVES = MOVES | {
    "up-right": (-1, 1),
    "down-right": (1, 1),
    "down-left": (1, -1),
    "up-left": (-1, -1),
}


class Variable(NamedTuple):
    """One variable of the states: in state `s` it is `values[places[s]]`."""

    name: str
    values: Sequence[Value]
    places: NDArray[np.intp]


@dataclass(frozen=True)
class _Tuples(Sequence[Label]):
    """Labels such as (3, worn), kept as a column for each variable."""

    columns: tuple[tuple[Value, ...], ...]

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return _Tuples(tuple(column[number] for column in self.columns))
        return _written(column[number] for column in self.columns)

    def __iter__(self) -> Iterator[Label]:
        return map(_written, zip(*self.columns, strict=True))


@dataclass(frozen=True)
class Labels:
    """A name for each of the numbers 0, 1, 2 and so on.

    With several axes, the names are all their combinations, such as (20, 10, 0). Those are worked
    out when asked for, and never stored.
    """

    axes: tuple[Sequence[Label], ...]
    variable_names: tuple[str, ...] = field(default=(), compare=False)
    parts: "Labels | None" = field(default=None, compare=False)  # see `made_of`

    @classmethod
    def of(cls, names: Sequence[Label]) -> "Labels":
        return cls((names if isinstance(names, range) else tuple(names),))

    @classmethod
    def of_tuples(
        cls, tuples: Iterable[Sequence[Value]], variable_names: Sequence[str] = ()
    ) -> "Labels":
        """Listed states, which each have a value for the same variables."""
        return cls((_Tuples(tuple(zip(*tuples, strict=True))),), tuple(variable_names))

    def made_of(self, parts: "Labels") -> "Labels":
        """The same labels, with variables from `parts`: Taxi's 328 has a row, a column and more."""
        return replace(self, parts=parts, variable_names=parts.variable_names)

    def at_each(self, name: str, axis: Sequence[Label]) -> "Labels":
        """All these labels for each value of one more variable, which comes first."""
        names = (name, *(each.name for each in self.variables))
        return Labels((axis, *self.axes), names, self.parts and self.parts.at_each(name, axis))

    @classmethod
    def of_text(cls, tuples: Sequence[Sequence[str]], variable_names: Sequence[str]) -> "Labels":
        """From a table's cells. Labels of one part each are plain labels."""
        parts = list(zip(*tuples, strict=True))
        if len(parts) == 1:
            return cls.of(parts[0])
        return cls.of_tuples(zip(*map(_typed, parts), strict=True), variable_names)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """One for each axis of a product or part of a tuple. Plain labels are one variable."""
        if self.parts:
            return self.parts.variables
        sizes = [len(axis) for axis in self.axes]
        found: list[tuple[Sequence[Value], NDArray[np.intp]]] = []
        for axis, along in zip(self.axes, np.indices(sizes).reshape(len(sizes), -1), strict=True):
            if isinstance(axis, _Tuples):
                found += [(values, places[along]) for values, places in map(_levels, axis.columns)]
            else:
                found.append((axis, along))
        unnamed = ["state"] if len(found) == 1 else [f"state[{n}]" for n in range(len(found))]
        names = self.variable_names or unnamed
        return tuple(Variable(name, *each) for name, each in zip(names, found, strict=True))

    def __len__(self) -> int:
        return math.prod(len(axis) for axis in self.axes)

    def __iter__(self) -> Iterator[Label]:
        return iter(self.axes[0]) if len(self.axes) == 1 else (self[i] for i in range(len(self)))

    def __getitem__(self, number: int) -> Label:
        if len(self.axes) == 1:
            return self.axes[0][number]
        parts = []
        for axis in reversed(self.axes):
            number, place = divmod(number, len(axis))
            parts.append(axis[place])
        return _written(reversed(parts))

    def get(self, label: object) -> int | None:
        """The number of a label, however its spaces and letter case were typed."""
        text = str(label)
        found = self._numbers.get(text)
        return self._loose_numbers.get(_loosely(text)) if found is None else found

    def find(self, label: object, kind: str) -> int:
        number = self.get(label)
        if number is not None:
            return number
        if len(self.axes) > 1 or isinstance(self.axes[0], range):
            span = f"{self[0]} to {self[len(self) - 1]}"
            raise InputError(f"unknown {kind} '{label}'. They run from {span}.")
        raise unknown(kind, label, self.axes[0][:5000])

    def lookalikes(self) -> list[str]:
        """The first two labels that are probably one, typed in two ways."""
        first_like: dict[str, str] = {}
        for label in map(str, self):
            look = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            if first_like.setdefault(look, label) != label:
                return [first_like[look], label]
        return []

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {str(label): number for number, label in enumerate(self)}

    @cached_property
    def _loose_numbers(self) -> dict[str, int | None]:
        numbers: dict[str, int | None] = {}
        for text, number in self._numbers.items():
            key = _loosely(text)
            numbers[key] = None if key in numbers else number
        return numbers

    def plain(self) -> list[Any]:
        """As JSON can hold it."""
        return [_plain_axis(axis) for axis in self.axes]

    @classmethod
    def from_plain(
        cls, axes: list[Any], variable_names: Sequence[str] = (), parts: list[Any] | None = None
    ) -> "Labels":
        labels = cls(tuple(map(_saved_axis, axes)), tuple(variable_names))
        return labels.made_of(cls.from_plain(parts, variable_names)) if parts else labels


def _written(parts: Iterable[Value]) -> str:
    return f"({', '.join(map(str, parts))})"


def _typed(part: tuple[str, ...]) -> list[Value]:
    """As numbers, to be drawn along an axis, if they would be printed as they were written."""
    for kind in (int, float):
        with suppress(ValueError):
            if all(str(kind(text)) == text and text[-1].isdigit() for text in set(part)):
                return list(map(kind, part))
    return list(part)


def _levels(column: Sequence[Value]) -> tuple[list[Value], NDArray[np.intp]]:
    """The distinct values, and each entry's place among them. Only numbers are sorted."""
    values = list(dict.fromkeys(column))
    if not any(isinstance(value, str) for value in values):
        values.sort()
    place = {value: number for number, value in enumerate(values)}
    return values, np.array([place[value] for value in column], np.intp)


def _plain_axis(axis: Sequence[Label]) -> Any:
    if isinstance(axis, range):
        return {"from": axis.start, "to": axis.stop, "by": axis.step}
    if isinstance(axis, _Tuples):
        return {"columns": [list(column) for column in axis.columns]}
    return list(axis)


def _saved_axis(saved: Any) -> Sequence[Label]:
    if not isinstance(saved, dict):
        return tuple(saved)
    if "columns" in saved:
        return _Tuples(tuple(map(tuple, saved["columns"])))
    return range(saved["from"], saved["to"], saved["by"])


def _loosely(text: str) -> str:
    return text.casefold().replace(" ", "").strip("()[]")


@dataclass(frozen=True)
class Grid:
    """A map to draw. A cell is one of S G . # H C, or X for an exit with a reward of its own."""

    rows: Sequence[str]
    exits: dict[int, float] = field(default_factory=dict)
    wind: Sequence[int] = ()

    @property
    def height(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def kind(self, cell: int) -> str:
        return self.rows[cell // self.width][cell % self.width]


@dataclass(frozen=True)
class Names:
    states: Labels
    actions: Labels
    # What the agent sees, where that is not the state: hidden states, a history, the steps left.
    observations: Labels | None = None
    grid: Grid | None = None
    # Words for states whose labels are bare numbers, as Taxi's are.
    captions: Sequence[str] = ()

    @property
    def rows(self) -> Labels:
        """The labels of a Q-table's rows."""
        return self.observations or self.states

    def action(self, label: object) -> int:
        """An action by its name, or by its number as Gymnasium and most logs give it."""
        text = str(label)
        in_words = not any(map(_is_number, self.actions))
        if in_words and text.isdecimal() and int(text) < len(self.actions):
            return int(text)
        return self.actions.find(text, "action")

    def state(self, label: object) -> int:
        """A state by its label, or a cell by (row, column)."""
        if self.grid and "," in str(label):
            return Labels((range(self.grid.height), range(self.grid.width))).find(label, "cell")
        return self.states.find(label, "state")

    def describe(self, state: int) -> str:
        if self.grid:
            return f"{state} (row {state // self.grid.width}, column {state % self.grid.width})"
        return self.captions[state] if self.captions else str(self.states[state])

    def plain(self) -> dict[str, Any]:
        grid = self.grid
        return {
            "states": self.states.plain(),
            "actions": self.actions.plain(),
            "observations": self.observations and self.observations.plain(),
            "grid": grid
            and {"rows": grid.rows, "exits": list(grid.exits.items()), "wind": grid.wind},
            "captions": self.captions,
            "state_variables": list(self.states.variable_names),
            "row_variables": list(self.rows.variable_names),
            "state_parts": self.states.parts and self.states.parts.plain(),
            "row_parts": self.rows.parts and self.rows.parts.plain(),
        }

    @classmethod
    def from_plain(cls, saved: dict[str, Any]) -> "Names":
        grid = saved["grid"]
        return cls(
            Labels.from_plain(
                saved["states"], saved.get("state_variables", ()), saved.get("state_parts")
            ),
            Labels.from_plain(saved["actions"]),
            saved["observations"]
            and Labels.from_plain(
                saved["observations"], saved.get("row_variables", ()), saved.get("row_parts")
            ),
            grid and Grid(grid["rows"], dict(grid["exits"]), grid["wind"]),
            saved["captions"],
        )


def _is_number(label: Label) -> bool:
    return str(label).lstrip("+-").isdecimal()
