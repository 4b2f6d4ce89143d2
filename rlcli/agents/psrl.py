import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.agents import Counts, Planner, Positive, Setup, Step, Stream, algorithm

_MOST_PIECES = 16
_NEGLIGIBLE = 1e-3  # a chance


@algorithm(one_step=False)
class PSRL(NamedTuple):
    """Plans in a model drawn from what it has seen.

    Before each episode, draw P(·|s, a) from Dirichlet(counts + a prior of total weight 1), and the
    reward from a normal with mean Σ r / (n + 1) and variance σ² / (n + 1). Then solve that model.
    Osband, Russo and Van Roy, "(More) efficient reinforcement learning via posterior sampling"
    (2013).
    """

    counts: Counts
    drawn: Planner
    realist: Planner
    reward_std: float
    weights: NDArray[np.float64]
    rng: Stream

    @classmethod
    def build(cls, setup: Setup, reward_std: Positive = 1.0) -> Self:
        counts = Counts.new(setup)
        drawn = Planner.new(setup, counts, setup.new_table(), more_outcomes=_MOST_PIECES)
        realist = Planner.new(setup, counts, setup.q)
        return cls(counts, drawn, realist, reward_std, np.zeros(counts.states + 1), setup.rng)

    def act(self, state: int) -> int:
        if self.counts.is_time_to_plan():
            self.plan()
        return self.drawn.table.greedy(state, self.rng)

    def learn(self, step: Step) -> None:
        self.counts.add(step)

    def plan(self) -> None:
        counts = self.counts
        for place in range(counts.places()):
            for action in range(counts.actions()):
                weight = counts.tries(place, action) + 1
                noise = self.reward_std * self.rng.normal() / math.sqrt(weight)
                self.drawn.begin(place, action, counts.paid(place, action) / weight + noise)
                if place < counts.states:  # Nothing follows the last step of a horizon.
                    self.draw_outcomes(place, action)
        self.drawn.solve(0.01)

    def draw_outcomes(self, place: int, action: int) -> None:
        """A Dirichlet is Gamma draws over their sum, and the whole prior can be one of those."""
        counts, weights = self.counts, self.weights
        total = prior = self.rng.gamma(1)
        for n in range(counts.outcomes(place, action)):
            weights[n] = self.rng.gamma(counts.outcome(place, action, n).times)
            total += weights[n]
        for n in range(counts.outcomes(place, action)):
            self.drawn.lead_to(counts.outcome(place, action, n).next_state, weights[n] / total)
        # The prior's share falls on a few states or the end, as uniform pieces broken off a stick
        # (Sethuraman, 1994). That takes a few draws, however many states there are.
        left, pieces = prior / total, 0
        while left > 0:
            pieces += 1
            is_last = left < _NEGLIGIBLE or pieces == _MOST_PIECES
            piece = left if is_last else left * self.rng.uniform()
            self.drawn.lead_to(self.rng.below(counts.states + 1), piece)
            left -= piece

    def before_scoring(self) -> None:
        self.realist.solve_as_counted()
