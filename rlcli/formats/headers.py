"""Which of a table's headings are the columns that we want."""

import re
from collections.abc import Sequence

from rlcli.errors import InputError, some_of

_SYNONYMS = {
    "state": ("s", "obs", "observation"),
    "action": ("a",),
    "reward": ("r",),
    "next_state": ("sp", "s'", "s′", "s_next", "next_obs", "next_observation"),
    "probability": ("p", "prob"),
    # A near miss here would pass for an extra column, and the endings would be lost unseen.
    "terminated": ("terminal", "terminals", "termination", "terminations", "is_terminal"),
    "truncated": ("truncation", "truncations", "timeout", "timeouts"),
    "done": ("dones", "is_done"),
    "episode": ("episode_id",),
}


class Wanted:
    """Column names, in any letter case and with or without spaces, hyphens and underscores."""

    def __init__(self, required: Sequence[str], optional: Sequence[str]) -> None:
        self.required = required
        self.names = (*required, *optional)

    def count_in(self, header: Sequence[str]) -> int:
        headings = [_squeezed(heading) for heading in header]
        return sum(bool(_matches(name, headings)) for name in self.names)

    def positions_in(self, header: Sequence[str], place: str) -> dict[str, int]:
        headings = [_squeezed(heading) for heading in header]
        positions = {}
        for name in self.names:
            found = _matches(name, headings)
            if len(found) > 1:
                both = f"'{header[found[0]]}' and '{header[found[1]]}'"
                raise InputError(f"{place}: the columns {both} both mean {name}. Rename one.")
            if found:
                positions[name] = found[0]
            elif name in self.required:
                present = some_of([heading[:30] for heading in header], 10) or "nothing"
                raise InputError(
                    f"{place}: there is no column '{name}'. The header needs "
                    f"{', '.join(self.required)}, and has {present}."
                )
        return positions


def _matches(name: str, headings: list[str]) -> list[int]:
    """Beside a column with the full name, one called by a synonym is just an extra column."""
    full_name = _squeezed(name)
    spellings = [full_name] if full_name in headings else map(_squeezed, _SYNONYMS.get(name, ()))
    accepted = set(spellings)
    return [position for position, heading in enumerate(headings) if heading in accepted]


def _squeezed(heading: str) -> str:
    return re.sub(r'[\s_"-]+', "", heading.lower())
