"""The table of action values that every agent learns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlcli.engine.rates import Counted, Rate
from rlcli.engine.streams import Stream
from rlcli.jit import Record, index, plain, rarely, record, record_type, unchecked

# A row's first best action, its value, and a ceiling on the values of the other actions.
TOP = record_type(value=float, rival=float, action=np.uint32)
# The sum of absolute TD errors in this episode, their number, and the latest update.
TALLY = record_type(error=float, updates=int, old=float, target=float, alpha=float, new=float)


@unchecked
class QTable(NamedTuple):
    """Q(state, action). Illegal actions hold -inf, so no maximum picks them.

    Each row remembers its best action, which makes a typical step cost the same with four actions
    or four hundred. So change values through `update` or `set`, never through `cells`.
    """

    cells: NDArray[np.float64]
    top: NDArray[np.void]
    legal: NDArray[np.bool_]
    alpha: Rate
    tally: Record

    @classmethod
    def new(cls, values: ArrayLike, legal: NDArray[np.bool_], alpha: Rate) -> "QTable":
        cells = np.full(legal.shape, values, float)
        table = cls(cells, np.zeros(len(cells), TOP), np.array(legal), alpha, record(TALLY))
        table.drop_illegal(slice(None))
        return table

    def drop_illegal(self, states: slice) -> None:
        """Bring these rows into line with `legal`. For Python, before they are learned."""
        rows, top = self.cells[states], self.top[states]
        rows[~self.legal[states]] = -np.inf
        top["action"] = rows.argmax(axis=1)
        top["value"] = top["rival"] = rows[np.arange(len(rows)), top["action"]]

    @property
    def shape(self) -> tuple[int, int]:
        states, actions = self.cells.shape
        return states, actions

    def repeated(self, rows_a_state: int) -> "QTable":
        """A copy with its own visit counts. For Python, while an agent is built."""
        cells, top = self.cells.repeat(rows_a_state, 0), self.top.repeat(rows_a_state, 0)
        alpha = self.alpha
        if isinstance(alpha, Counted):
            alpha = alpha._replace(counts=np.zeros(cells.shape, np.int64))
        return QTable(cells, top, self.legal.repeat(rows_a_state, 0), alpha, self.tally)

    def row(self, state: int) -> int:
        """Where a state lies in the table that is saved."""
        return state

    def actions(self) -> int:
        return int(self.cells.shape[1])

    def get(self, state: int, action: int) -> float:
        return float(self.cells[state, action])

    def best(self, state: int) -> float:
        """The highest value of any legal action."""
        return float(self.top[state].value)

    def first_best(self, state: int) -> int:
        return index(self.top[state].action)

    def mean(self, state: int) -> float:
        """The mean value of the legal actions."""
        total, count = 0.0, 0
        for action in range(self.cells.shape[1]):
            if self.legal[state, action]:
                total += self.cells[state, action]
                count += 1
        return total / count

    def greedy(self, state: int, rng: Stream) -> int:
        """A best action, with ties broken at random."""
        top = self.top[state]
        choice = index(top.action)
        if rarely(top.rival == top.value):
            ties = 0
            for action in range(self.cells.shape[1]):
                ties += self.cells[state, action] == top.value
            if ties > 1 and top.value > -np.inf:
                skip = rng.below(ties)
                # The choice is the number of actions that come before the tie that was drawn.
                before = 0
                for action in range(self.cells.shape[1]):
                    skip -= self.cells[state, action] == top.value
                    before += skip >= 0
                choice = index(before)
        return plain(choice)

    def random(self, state: int, rng: Stream) -> int:
        """Any legal action, each as likely as the others."""
        while True:
            action = index(rng.below(self.cells.shape[1]))
            if self.legal[state, action]:
                return plain(action)

    def update(self, state: int, action: int, target: float) -> None:
        """Q ← Q + α (target − Q)"""
        old = self.get(state, action)
        alpha = self.alpha.use(state, action)
        new = old + alpha * (target - old)
        self.set(state, action, new)
        tally = self.tally
        tally.error += abs(target - old)
        tally.updates += 1
        tally.old, tally.target, tally.alpha, tally.new = old, target, alpha, new

    def set(self, state: int, action: int, value: float) -> None:
        self.cells[state, action] = value
        top = self.top[state]
        if action == top.action and value > top.rival:
            top.value = value
        elif action != top.action and value < top.value:
            top.rival = value if value > top.rival else top.rival
        else:
            self.rank(state, action)

    def rank(self, state: int, fallback: int) -> None:
        """Find a row's best and second best, without a branch for the processor to guess wrong."""
        best, rival, choice = -np.inf, -np.inf, index(fallback)
        for action in range(self.cells.shape[1]):
            value = self.cells[state, action]
            choice = index(action) if value > best else choice
            loser = best if value > best else value
            rival = loser if loser > rival else rival
            best = value if value > best else best
        top = self.top[state]
        top.value, top.rival, top.action = best, rival, choice
