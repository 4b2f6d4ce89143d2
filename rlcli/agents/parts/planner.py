"""A model that an agent writes out from its counts, and solves with the solver's backup."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.agents.parts.counts import Counts
from rlcli.engine.agent import Setup
from rlcli.engine.table import QTable
from rlcli.exact.bellman import Dynamics, backup
from rlcli.jit import Record, compiled, index, inline, record, record_type

_MOST_SWEEPS = 1000
_OUT_OF_ORDER = "a planner needs `begin` for every place and action, in order, before `solve`"


@inline
def _back_up(
    model: Dynamics,
    gamma: float,
    values: NDArray[np.float64],
    table: QTable,
    first_row: int,
    first_place: int,
) -> None:
    """Most of a planner's time goes here, so it stands apart from methods, which check indices."""
    for state in range(len(values) - 1):
        row, place = index(first_row + state), index(first_place + state)
        for action in range(table.cells.shape[1]):
            value = backup(model, place, action, gamma, values)
            table.cells[row, action] = value if table.legal[row, action] else -np.inf


@compiled
class Planner(NamedTuple):
    """For each place and action in order, call `begin` and then `lead_to`. Then `solve`."""

    table: QTable  # the solution
    counts: Counts
    gamma: float
    most_sweeps: int
    model: Dynamics
    values: NDArray[np.float64]  # [state], and last the end's 0
    now: Record

    @classmethod
    def new(cls, setup: Setup, counts: Counts, table: QTable, more_outcomes: int = 0) -> Self:
        """A pair may be given its counted outcomes, and `more_outcomes` others."""
        if table.cells.shape != setup.shape:
            raise ValueError("a planner's table must have the shape of setup.q")
        pairs, room = counts.pairs.size, counts.seen.size + more_outcomes * counts.pairs.size
        outcomes = setup.buffer(room, np.uint32), setup.buffer(room, float)
        model = Dynamics(np.zeros(pairs + 1, np.uint32), *outcomes, np.zeros(counts.pairs.shape))
        sweeps = max(_MOST_SWEEPS, counts.states)
        if setup.gamma == 1:  # A model with a cycle that pays has no values, so look only so far.
            sweeps = min(sweeps, setup.max_steps)
        values = np.zeros(counts.states + 1)
        now = record(record_type(pairs=int))
        return cls(table, counts, setup.gamma, sweeps, model, values, now)

    def begin(self, place: int, action: int, reward: float) -> None:
        first, pair = self.model.first, place * self.counts.actions() + action
        if pair and pair != self.now.pairs:  # The backup checks no index.
            raise IndexError(_OUT_OF_ORDER)
        self.model.reward[place, action] = reward
        first[pair + 1], self.now.pairs = first[pair], pair + 1

    def lead_to(self, next_state: int, chance: float) -> None:
        outcome = self.model.first[self.now.pairs]
        if not 0 <= next_state <= self.counts.states:
            raise IndexError("a planner was given a next state that does not exist")
        self.model.next_state[outcome], self.model.weight[outcome] = next_state, chance
        self.model.first[self.now.pairs] = outcome + 1

    def lead_as_counted(self, place: int, action: int) -> None:
        """Each outcome has the share of the tries that led to it. With no tries, it stays put."""
        tries = self.counts.tries(place, action)
        for n in range(self.counts.outcomes(place, action)):
            outcome = self.counts.outcome(place, action, n)
            self.lead_to(outcome.next_state, outcome.times / tries)
        if not tries:
            self.lead_to(self.counts.state_of(place), 1.0)

    def solve(self, accuracy: float) -> None:
        """Backward induction under a horizon. Otherwise value iteration from the last solution,
        until it is off by no more than `accuracy` times the largest value."""
        if self.now.pairs != self.counts.pairs.size:
            raise IndexError(_OUT_OF_ORDER)
        states, horizon = self.counts.states, self.counts.horizon
        if horizon or self.gamma == 1:
            for state in range(states):
                self.values[state] = 0.0
        for sweep in range(horizon or self.most_sweeps):
            first_row = (horizon - 1 - sweep) * states if horizon else 0
            change = self.sweep(first_row, states if horizon and not sweep else 0)
            if not (horizon or change > accuracy * max(1 - self.gamma, 1e-4)):
                break

    def sweep(self, first_row: int, first_place: int) -> float:
        """It gives the largest change, as a share of the largest value."""
        table, values = self.table, self.values
        _back_up(self.model, self.gamma, values, table, first_row, first_place)
        change, largest = 0.0, 0.0
        for state in range(self.counts.states):
            row = index(first_row + state)
            table.rank(row, table.first_best(row))
            best = table.best(row)
            change, largest = max(change, abs(best - values[state])), max(largest, abs(best))
            values[state] = best
        return change / largest if largest else change

    def solve_as_counted(self) -> None:
        """The model with no bonus and no draw: the one to go by once exploring is over.

        An action that was passed over in favour of others is taken to be the worst.
        """
        counts = self.counts
        for place in range(counts.places()):
            is_visited = False
            for action in range(counts.actions()):
                is_visited |= counts.tries(place, action) > 0
            for action in range(counts.actions()):
                tries, worst = counts.tries(place, action), counts.totals.lowest * is_visited
                self.begin(place, action, counts.paid(place, action) / tries if tries else worst)
                self.lead_as_counted(place, action)
        self.solve(1e-7)
