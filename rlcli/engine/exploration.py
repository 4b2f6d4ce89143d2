"""Rules for choosing an action from a Q-table while learning."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.rates import Rate
from rlcli.engine.streams import Stream
from rlcli.engine.table import QTable
from rlcli.jit import compiled, rarely

# Each rule has `act(state)`, `expected(state)` for the mean value of what it would choose there,
# and a `rate` that says how much it explores. Those that draw at random also have
# `chance(state, action)`: how likely `act` was to choose that action just now.


@compiled
class EpsilonGreedy(NamedTuple):
    """With probability ε any legal action, otherwise a best one."""

    q: QTable
    rate: Rate
    rng: Stream

    def act(self, state: int) -> int:
        if rarely(self.rng.uniform() < self.rate.use(state, 0)):
            return self.q.random(state, self.rng)
        return self.q.greedy(state, self.rng)

    def expected(self, state: int) -> float:
        epsilon = self.rate.peek(state, 0, 1)
        return (1.0 - epsilon) * self.q.best(state) + epsilon * self.q.mean(state)

    def chance(self, state: int, action: int) -> float:
        legal, ties, best = 0, 0, self.q.best(state)
        for each in range(self.q.actions()):
            legal += self.q.legal[state, each]
            ties += self.q.get(state, each) == best
        epsilon = self.rate.peek(state, 0, 0)
        greedy = (1 - epsilon) / ties if self.q.get(state, action) == best else 0.0
        return greedy + epsilon / legal


@compiled
class Softmax(NamedTuple):
    """Each action in proportion to exp(Q / temperature)."""

    q: QTable
    rate: Rate
    rng: Stream
    weights: NDArray[np.float64]

    def act(self, state: int) -> int:
        draw = self.rng.uniform() * self.weigh(state, self.rate.use(state, 0))
        for action in range(self.q.actions()):
            draw -= self.weights[action]
            if draw < 0:
                return action
        return self.q.greedy(state, self.rng)

    def expected(self, state: int) -> float:
        total = self.weigh(state, self.rate.peek(state, 0, 1))
        mean = 0.0
        for action in range(self.q.actions()):
            if self.weights[action] > 0:
                mean += self.weights[action] * self.q.get(state, action)
        return mean / total

    def chance(self, state: int, action: int) -> float:
        total = self.weigh(state, self.rate.peek(state, 0, 0))
        return float(self.weights[action] / total)

    def weigh(self, state: int, temperature: float) -> float:
        total = 0.0
        for action in range(self.q.actions()):
            shortfall = self.q.best(state) - self.q.get(state, action)
            weight = 1.0 if shortfall == 0 else np.exp(-shortfall / np.float64(temperature))
            self.weights[action] = weight if self.q.legal[state, action] else 0.0
            total += self.weights[action]
        return total


@compiled
class UpperConfidence(NamedTuple):
    """Untried actions first, then the best Q + c √(ln(state's visits) / action's tries)."""

    q: QTable
    rate: Rate
    rng: Stream
    tries: NDArray[np.int64]
    bounds: QTable  # one row, so that ties are broken as they are everywhere else

    def act(self, state: int) -> int:
        self.rank(state, self.rate.use(state, 0))
        action = self.bounds.greedy(0, self.rng)
        if not self.q.legal[state, action]:  # Only once values have overflowed.
            action = self.q.random(state, self.rng)
        self.tries[state, action] += 1
        return action

    def expected(self, state: int) -> float:
        self.rank(state, self.rate.peek(state, 0, 1))
        total, ties = 0.0, 0
        for action in range(self.q.actions()):
            if self.bounds.get(0, action) == self.bounds.best(0):
                total += self.q.get(state, action)
                ties += 1
        return total / max(ties, 1)

    def rank(self, state: int, c: float) -> None:
        visits = 0
        for action in range(self.q.actions()):
            visits += self.tries[state, action]
        doubt = math.log(max(visits, 1))
        for action in range(self.q.actions()):
            tries = self.tries[state, action]
            bound = self.q.get(state, action) + c * math.sqrt(doubt / tries) if tries else np.inf
            self.bounds.cells[0, action] = bound if self.q.legal[state, action] else -np.inf
        self.bounds.rank(0, 0)


Explorer = EpsilonGreedy | Softmax | UpperConfidence
