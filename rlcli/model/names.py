"""What states and actions are called, and where they lie on a grid."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rlcli.errors import InputError, unknown

Label = int | str

# A move's change of row and column, by the name of its action.
MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
KING_MOVES = MOVES | {
    "up-right": (-1, 1),
    "down-right": (1, 1),
    "down-left": (1, -1),
    "up-left": (-1, -1),
}


@dataclass(frozen=True)
class Labels:
    """Names for 0, 1, 2, ... Several axes name a product, as in (20, 10, 0), unlisted."""

    axes: tuple[Sequence[Label], ...]

    @classmethod
    def of(cls, names: Sequence[Label]) -> "Labels":
        return cls((names if isinstance(names, range) else tuple(names),))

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
            parts.append(str(axis[place]))
        return f"({', '.join(reversed(parts))})"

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
        return [
            {"from": axis.start, "to": axis.stop, "by": axis.step}
            if isinstance(axis, range)
            else list(axis)
            for axis in self.axes
        ]

    @classmethod
    def from_plain(cls, axes: list[Any]) -> "Labels":
        return cls(
            tuple(
                range(axis["from"], axis["to"], axis["by"])
                if isinstance(axis, dict)
                else tuple(axis)
                for axis in axes
            )
        )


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

    @property
    def drawable(self) -> bool:
        """Whether a Q-table's first rows are the cells of the grid."""
        return self.grid is not None and self.rows.axes[-1] == self.states.axes[0]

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
        }

    @classmethod
    def from_plain(cls, saved: dict[str, Any]) -> "Names":
        grid = saved["grid"]
        return cls(
            Labels.from_plain(saved["states"]),
            Labels.from_plain(saved["actions"]),
            saved["observations"] and Labels.from_plain(saved["observations"]),
            grid and Grid(grid["rows"], dict(grid["exits"]), grid["wind"]),
            saved["captions"],
        )


def _is_number(label: Label) -> bool:
    return str(label).lstrip("+-").isdecimal()
