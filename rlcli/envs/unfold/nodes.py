"""The places that the search visits, and the chances of going from one to the next."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

# After an episode's last step there is no state to save. These stand for its snapshot's number.
ENDED, CUT_SHORT = -1, -2
NO_ROW = -1  # An episode may end on an observation outside the space.


class Ending(IntEnum):
    NONE = 0
    PLAIN = 1
    SUCCESS = 2
    FAILURE = 3


class Node(NamedTuple):
    """What the agent sees, and the state behind it."""

    row: int  # the observation's row in a Q-table
    mask: bytes | None  # the legal actions, if there is an action mask
    snapshot: int

    @property
    def goes_on(self) -> bool:
        return self.snapshot >= 0


Chances = dict[tuple[Node, float, Ending], float]  # by the next node, the reward and the ending


def are_alike(one: dict[Any, float], other: dict[Any, float]) -> bool:
    """Whether two distributions are the same, but for rounding."""
    return one.keys() == other.keys() and all(math.isclose(one[k], other[k]) for k in one)
