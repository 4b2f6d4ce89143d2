"""The search over a simulator's states.

The first search leaves out the count of steps. Then later times are tried. Only if they change an
outcome, other than by cutting every episode at one limit, does a second search make the time part
of the state.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from rlcli.envs.search import Found, Outcome, search
from rlcli.envs.unfold.effort import Effort
from rlcli.envs.unfold.nodes import CUT_SHORT, ENDED, Chances, Ending, Node, are_alike
from rlcli.envs.unfold.replay import Replay
from rlcli.envs.unfold.stops import NoTable

Progress = Callable[[float, float], None]

_LINES_AN_OUTCOME = 30  # the work on it, from here to the finished model
_FAIR_SAMPLE = 4  # states to play before the cost of the rest is estimated

State = tuple[Node, int]  # with the time, which stays 0 where it does not matter


class _Span(NamedTuple):
    """The outcomes of one action in one state, from one time until another."""

    since: int
    until: float
    chances: Chances


class Explorer:
    def __init__(self, replay: Replay, effort: Effort, progress: Progress | None) -> None:
        self._replay, self._effort, self._progress = replay, effort, progress
        self._spans: dict[tuple[int, int], list[_Span]] = defaultdict(list)
        self._played: set[int] = set()
        self._cheapest = math.inf
        self.counts_steps = False  # whether the first search is done, and it found a clock

    def explore(self) -> tuple[Found, int | None]:
        """The states and outcomes, and the step at which the environment cuts every episode."""
        self._replay.glance()
        starts = {(node, 0): chance for node, chance in self._replay.starts().items()}
        self._replay.check_resets()
        self._earliest = {node: 0 for node, _ in starts}
        found = search(starts, self._earliest_moves, self._watch)
        self.counts_steps = bool(self._replay.clocks)
        is_timed, limit = self._effect_of_time()
        if is_timed or (self.counts_steps and _is_ever_cut(found)):
            found = search(starts, self._timed_moves, self._watch)
        self._replay.check_constants()
        return found, _limit_in(found) if _is_ever_cut(found) else limit

    def _earliest_moves(self, state: State) -> Iterator[tuple[int, list[Outcome]]]:
        """A state's moves at the earliest time that it is reached. So a limit ends the search."""
        time, spent = self._earliest[state[0]], self._effort.spent
        is_new = state[0].goes_on and state[0].snapshot not in self._played
        for action, chances in self._moves(state[0], time):
            for node, _, _ in chances:
                self._earliest.setdefault(node, time + 1)
            yield action, _outcomes(chances, 0)
        if is_new:
            self._foresee(state[0].snapshot, self._effort.spent - spent)

    def _foresee(self, snapshot: int, lines: float) -> None:
        """Give up early if the states in waiting cost too much, even at the lowest price so far."""
        self._played.add(snapshot)
        self._cheapest = min(self._cheapest, lines)
        if len(self._played) >= _FAIR_SAMPLE:
            self._effort.expect((len(self._replay.states) - len(self._played)) * self._cheapest)

    def _timed_moves(self, state: State) -> Iterator[tuple[int, list[Outcome]]]:
        for action, chances in self._moves(*state):
            yield action, _outcomes(chances, state[1] + 1)

    def _moves(self, node: Node, time: int) -> Iterator[tuple[int, Chances]]:
        row, mask, snapshot = node
        legal = [a for a in range(self._replay.n_actions) if mask is None or mask[a]]
        if not legal:
            raise NoTable("an action mask allows nothing")
        for action in legal:
            # A learner bootstraps from the state that it is cut in, so that needs actions too.
            if snapshot == CUT_SHORT:
                chances = {(Node(row, None, ENDED), 0.0, Ending.PLAIN): 1.0}
            else:
                chances = self._span(snapshot, action, time).chances
            self._effort.spend(_LINES_AN_OUTCOME * len(chances))
            yield action, chances

    def _span(self, snapshot: int, action: int, time: int) -> _Span:
        """The span that holds this time. It is played only if no known one does."""
        spans = self._spans[snapshot, action]
        place = bisect_right(spans, time, key=itemgetter(0))
        if place and time < spans[place - 1].until:
            return spans[place - 1]
        chances, until = self._replay.outcomes(snapshot, action, time)
        spans.insert(place, _Span(time, until, chances))
        return spans[place]

    def _watch(self, done: int, states: Sequence[Any], _: int) -> None:
        self._replay.check_resets()  # A count that no reset clears would make the search endless.
        if self._progress:
            self._progress(done, len(states))

    def _effect_of_time(self) -> tuple[bool, int | None]:
        """Whether later steps differ from the first, other than by a limit; and that limit."""
        first = {pair: spans[0] for pair, spans in self._spans.items()}
        latest = dict(first)
        while (time := min(span.until for span in latest.values())) < math.inf:
            self._effort.spend(len(latest))
            due = [pair for pair, span in latest.items() if span.until == time]
            is_last = False
            for pair in due:
                latest[pair] = span = self._span(*pair, int(time))
                if not are_alike(span.chances, first[pair].chances):
                    if not are_alike(span.chances, _cut_short(first[pair].chances)):
                        return True, None
                    is_last = True
            if is_last:
                nodes = (node for span in latest.values() for node, _, _ in span.chances)
                goes_on = any(node.goes_on for node in nodes)
                return (True, None) if goes_on else (False, int(time) + 1)
        return False, None


def _outcomes(chances: Chances, time: int) -> list[Outcome]:
    return [
        (chance, (node, 0 if ending else time), reward, ending)
        for (node, reward, ending), chance in chances.items()
    ]


def _cut_short(chances: Chances) -> Chances:
    """The same outcomes as they would be on the last step before a limit."""
    cut: Chances = defaultdict(float)
    for (node, reward, ending), chance in chances.items():
        cut[node if ending else node._replace(snapshot=CUT_SHORT), reward, ending] += chance
    return cut


def _is_ever_cut(found: Found) -> bool:
    return any(node.snapshot == CUT_SHORT for node, _ in found.states)


def _limit_in(found: Found) -> int:
    """The step at which every episode is truncated. A model has no other way to truncate."""
    varies = NoTable("it truncates episodes at other moments than a fixed step limit")
    depths = dict.fromkeys(found.start.nonzero()[0].tolist(), 0)
    goes_on = found.ending == 0
    pairs = zip(found.state[goes_on].tolist(), found.next_state[goes_on].tolist(), strict=True)
    for state, after in pairs:
        if depths.setdefault(after, depths[state] + 1) != depths[state] + 1:
            raise varies
    limit = max(depths.values())
    for state, depth in depths.items():
        if (found.states[state][0].snapshot == CUT_SHORT) != (depth == limit):
            raise varies
    return limit
