"""Which of a table's headings are the columns that we want."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rlcli.errors import InputError, some_of, unknown

# Our name for a column, and the heading or headings that hold it. Empty for "there is none".
Columns = Mapping[str, str | Sequence[str] | None]

_SYNONYMS = {
    "state": ("s", "obs", "observation"),
    "action": ("a",),
    "reward": ("r",),
    "next_state": ("sp", "s'", "s′", "s_next", "next_obs", "next_observation", "new_state", "to"),
    "probability": ("p", "prob"),
    "terminated": (
        *("terminal", "terminals", "termination", "terminations"),
        *("is_terminal", "is_terminated", "absorbing"),
    ),
    "truncated": ("truncation", "truncations", "timeout", "timeouts", "is_truncated"),
    "done": ("dones", "is_done", "end", "ended"),
    "success": ("is_success",),
    "failure": ("is_failure",),
    "episode": ("episode_id",),
    "step": ("t", "timestep", "step_id", "step_index"),
    "propensity": ("pscore", "action_prob", "action_probability"),
}
_MAY_BE_SEVERAL = ("state", "next_state", "action", "episode")


class NoSuchHeading(InputError):
    """A column was to come from a heading that the table does not have."""


@dataclass(frozen=True)
class Wanted:
    """Column names, in any letter case and with or without spaces, hyphens and underscores."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    chosen: Columns = field(default_factory=dict)
    option: str = ""  # what users type to choose a heading, with {} for our name

    def __post_init__(self) -> None:
        if not isinstance(self.chosen, Mapping):
            raise InputError("columns: give a mapping, such as {'action': 'treatment'}.")
        for name in self.chosen:
            if name not in self.names:
                raise unknown("column", name, self.names)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.required, *self.optional)

    def count_in(self, header: Sequence[str]) -> int:
        return sum(bool(self._matches(name, header)) for name in self.names)

    def positions_in(self, header: Sequence[str], place: str) -> dict[str, list[int]]:
        positions = {name: self._chosen_in(name, header, place) for name in self.chosen}
        taken = {position for found in positions.values() for position in found}
        free = ["" if position in taken else heading for position, heading in enumerate(header)]
        for name in self.names:
            found = positions[name] if name in self.chosen else self._matches(name, free)
            if len(found) > 1 and name not in self.chosen:
                both = f"'{header[found[0]]}' and '{header[found[1]]}'"
                raise InputError(f"{place}: the columns {both} both mean {name}. Rename one.")
            positions[name] = found
        missing = [name for name in self.required if not positions[name]]
        if self._takes_costs and positions["cost"]:
            missing = [name for name in missing if name != "reward"]
            self._keep_reward_or_cost(positions, place)
        if missing:
            raise InputError(
                f"{place}: there is no column '{missing[0]}'. The header needs "
                f"{', '.join(self.required)}, and has {_listed(header)}.{self._hint(missing)}"
            )
        return {name: positions[name] for name in self.names if positions[name]}

    @property
    def _takes_costs(self) -> bool:
        """In place of the rewards that it requires."""
        return "reward" in self.required and "cost" in self.optional

    def _keep_reward_or_cost(self, positions: dict[str, list[int]], place: str) -> None:
        """The one that the user named, or else the reward."""
        if self.chosen.get("reward") and self.chosen.get("cost"):
            raise InputError(f"{place}: name a heading for reward or for cost, not for both.")
        if positions["reward"]:
            positions["reward" if self.chosen.get("cost") else "cost"] = []

    def _hint(self, missing: list[str]) -> str:
        if not self.option:
            return ""
        options = " ".join(f"{self.option.format(name)}HEADING" for name in missing)
        hint = f" Say which heading holds {'each' if missing[1:] else 'it'} with {options}."
        if self._takes_costs and "reward" in missing:
            hint += f" If less is better, give {self.option.format('cost')}HEADING for the reward."
        return hint

    def _matches(self, name: str, header: Sequence[str]) -> list[int]:
        if name in self.chosen:
            return [at for heading in self._headings(name, header) for at in _find(heading, header)]
        # Beside a column with the full name, one called by a synonym is just an extra column.
        synonyms = {_squeezed(synonym) for synonym in _SYNONYMS.get(name, ())}
        squeezed = [_squeezed(heading) for heading in header]
        accepted = {_squeezed(name)} if _squeezed(name) in squeezed else synonyms
        return [position for position, heading in enumerate(squeezed) if heading in accepted]

    def _headings(self, name: str, header: Sequence[str]) -> list[str]:
        chosen = self.chosen[name]
        if chosen is None or chosen == "":
            return []
        if isinstance(chosen, str):
            return [chosen] if _find(chosen, header) else chosen.split(",")
        return list(map(str, chosen if isinstance(chosen, Sequence) else [chosen]))

    def _chosen_in(self, name: str, header: Sequence[str], place: str) -> list[int]:
        headings = self._headings(name, header)
        if len(headings) > 1 and name not in _MAY_BE_SEVERAL:
            raise InputError(f"{place}: {name} is one column, not {_listed(headings)}.")
        for heading in headings:
            if len(found := _find(heading, header)) != 1:
                raise NoSuchHeading(
                    f"{place}: {name} is to come from '{heading}', and the header has "
                    f"{len(found) or 'no'} columns of that name. It has {_listed(header)}."
                )
        return self._matches(name, header)


def _find(heading: str, header: Sequence[str]) -> list[int]:
    exact = [position for position, each in enumerate(header) if each == heading]
    return exact or [at for at, each in enumerate(header) if _squeezed(each) == _squeezed(heading)]


def _listed(header: Sequence[str]) -> str:
    return some_of([tidy_heading(heading) for heading in header], 40) or "nothing"


def tidy_heading(heading: str) -> str:
    return " ".join(heading[:60].split()).strip('"')


def _squeezed(heading: str) -> str:
    return re.sub(r'[\s_"-]+', "", heading.lower())
