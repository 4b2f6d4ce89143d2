"""The states that an environment has been in, numbered, so that each can be put back."""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from rlcli.envs.gym.observations import label
from rlcli.envs.unfold.attributes import Attribute
from rlcli.envs.unfold.stops import Stop
from rlcli.envs.unfold.values import MISSING, PutBack, saved

_LONGEST_VALUE = 24  # characters, in the name of a state


class Described(NamedTuple):
    """One attribute in one snapshot."""

    key: Hashable
    text: str | None  # None if it is too long to be part of a name


class _Snapshot(NamedTuple):
    keys: tuple[Hashable, ...]  # one for each attribute
    values: list[Any]
    put_backs: list[PutBack]  # for the contents of those values


class Snapshots:
    """The different values that some attributes have had together."""

    def __init__(self, attributes: list[Attribute]) -> None:
        self.attributes = attributes
        self._numbers: dict[Hashable, int] = {}
        self._taken: list[_Snapshot] = []

    def __len__(self) -> int:
        return len(self._taken)

    def number(self, keys: tuple[Hashable, ...], values: list[Any], changeable: list[Any]) -> int:
        """Of the snapshot with these keys. A new one saves the contents of the `changeable`."""
        number = self._numbers.setdefault(keys, len(self._taken))
        if number == len(self._taken):
            self._taken.append(_Snapshot(keys, values, list(map(saved, changeable))))
        return number

    def restore(self, number: int) -> None:
        for (_, name, entries), value in zip(self.attributes, self._values(number), strict=True):
            if value is not MISSING:
                entries[name] = value

    def describe(self, number: int) -> dict[str, Described]:
        """Each attribute of a snapshot, by its path."""
        parts = zip(self.attributes, self._taken[number].keys, self._values(number), strict=True)
        return {each.path: Described(key, _as_text(value)) for each, key, value in parts}

    def variety(self) -> dict[str, int]:
        """How many values each attribute has had, by its path."""
        return {
            attribute.path: len({snapshot.keys[place] for snapshot in self._taken})
            for place, attribute in enumerate(self.attributes)
        }

    def _values(self, number: int) -> list[Any]:
        """With the contents that they had when the snapshot was taken."""
        _, values, put_backs = self._taken[number]
        for put_back in put_backs:
            put_back()
        return values


def _as_text(value: Any) -> str | None:
    with suppress(ValueError, Stop):
        text = str(value if type(value) in (bool, np.bool_) else label(value))
        return text if len(text) <= _LONGEST_VALUE else None
    return None
