"""Finding every state and outcome from the start, for models that are given as code."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, count
from operator import itemgetter, not_
from typing import Any

import numpy as np

from rlcli.garbage import collecting_seldom
from rlcli.mdp.model import Floats, Ints

State = Hashable
# Its chance, next state and reward, and optionally an ending: a number under 256, or 0 to go on.
Outcome = Sequence[Any]
Moves = Callable[[Any], Iterable[tuple[int, Iterable[Outcome]]]]  # each action's outcomes

_BATCH = 2000  # outcomes


class Malformed(Exception):
    """An action in a state gave something that is not an outcome."""

    def __init__(self, state: State, action: int, outcome: object) -> None:
        self.state, self.action, self.outcome = state, action, outcome


@dataclass(frozen=True, eq=False)
class Found:
    """States in the order that they were met, and a row for each outcome."""

    states: list[Any]
    start: Floats
    state: Ints
    action: Ints
    probability: Floats
    next_state: Ints
    reward: Floats
    ending: Ints


@collecting_seldom()
def search(
    start: Mapping[Any, float], moves: Moves, watch: Callable[[int, Sequence[Any], int], None]
) -> Found:
    """Breadth first. A state that is only reached by endings is listed, but not acted in.

    Now and then `watch` gets the count of states done, all states to do, and the count of outcomes.
    It may raise.
    """
    table = _Table(start)
    rows: list[Outcome] = []
    pairs: list[tuple[State, int, int]] = []  # each with where its rows stop
    for done, state in enumerate(table.queue, 1):
        for action, outcomes in moves(state):
            rows += outcomes
            pairs.append((state, action, len(rows)))
        if len(rows) >= _BATCH or done == len(table.queue):
            table.add(pairs, rows)
            rows, pairs = [], []
            watch(done, table.queue, len(table.reward))
    return table.found(start)


class _Table:
    """Takes outcomes a column at a time, since a loop over them would cost more than they do."""

    def __init__(self, start: Iterable[State]) -> None:
        self.queue = list(start)
        self.numbers: dict[State, int] = defaultdict(count().__next__)  # in the order met
        self.queued = {self.numbers[state] for state in self.queue}
        self.state, self.action, self.count = array("i"), array("i"), array("i")
        self.probability, self.reward = array("d"), array("d")
        self.next_state, self.ending = array("i"), bytearray()

    def add(self, pairs: list[tuple[State, int, int]], rows: list[Outcome]) -> None:
        try:
            self._add_outcomes(rows)
        except (TypeError, ValueError, LookupError, OverflowError):
            place = next(place for place, row in enumerate(rows) if not _is_outcome(row))
            state, action, _ = next(pair for pair in pairs if pair[2] > place)
            raise Malformed(state, action, rows[place]) from None
        begins = 0
        for state, action, stops in pairs:
            if stops == begins:
                raise Malformed(state, action, [])
            self.state.append(self.numbers[state])
            self.action.append(action)
            self.count.append(stops - begins)
            begins = stops

    def _add_outcomes(self, rows: list[Outcome]) -> None:
        lengths = set(map(len, rows))
        if not lengths <= {3, 4}:
            raise ValueError
        chances, targets, rewards = (list(map(itemgetter(part), rows)) for part in range(3))
        numbers = list(map(self.numbers.__getitem__, targets))
        endings = bytes(len(rows))
        if 4 in lengths:
            endings = bytes([int(row[3]) if len(row) > 3 else 0 for row in rows])
        self.probability.fromlist(chances)
        self.reward.fromlist(rewards)
        self.next_state.fromlist(numbers)
        self.ending += endings
        if not all(chances):  # What cannot happen leads nowhere.
            endings = bytes(end or not chance for end, chance in zip(endings, chances, strict=True))
        reached = dict(compress(zip(numbers, targets, strict=True), map(not_, endings)))
        fresh = sorted(set(reached).difference(self.queued))
        self.queued.update(fresh)
        self.queue += map(reached.__getitem__, fresh)

    def found(self, start: Mapping[Any, float]) -> Found:
        chances = np.zeros(len(self.numbers))
        chances[: len(start)] = list(start.values())
        return Found(
            list(self.numbers),
            chances,
            np.repeat(self.state, self.count),
            np.repeat(self.action, self.count),
            np.asarray(self.probability),
            np.asarray(self.next_state),
            np.asarray(self.reward),
            np.asarray(self.ending),
        )


def _is_outcome(row: Any) -> bool:
    try:
        _Table(())._add_outcomes([row])
    except (TypeError, ValueError, LookupError, OverflowError):
        return False
    return True
