"""Who chooses the actions in training, and which policy is written down to be scored."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.streams import Stream
from rlcli.engine.table import QTable
from rlcli.jit import compiled, index, plain

# Out of range for any table: an agent that reads an action it did not ask for gets an error.
NOT_CHOSEN = index(2**32 - 1)


@compiled
class ChoosesFirst(NamedTuple):
    """For SARSA and its kin, whose update needs the next action."""

    actor: Any

    def before_learning(self, state: int) -> int:
        return index(self.actor.act(state))


@compiled
class ChoosesAfter(NamedTuple):
    """For all other agents, which act on what they have just learned."""

    actor: Any

    def before_learning(self, state: int) -> int:
        return NOT_CHOSEN


@compiled
class ExploringStart(NamedTuple):
    """Each episode begins with any legal action."""

    q: QTable
    rng: Stream

    def first_action(self, state: int) -> int:
        return index(self.q.random(state, self.rng))


@compiled
class Usual(NamedTuple):
    """Stands in where a run has no exploring starts, or its agent no `before_scoring`."""

    nothing: bool = True  # Numba has no type for an empty NamedTuple.

    def first_action(self, state: int) -> int:
        return NOT_CHOSEN

    def before_scoring(self) -> None:
        pass


@compiled
class CheckedActor(NamedTuple):
    """Worlds trust the actions that they are given, so an agent's own choice is checked here."""

    actor: Any
    legal: NDArray[np.bool_]

    def act(self, state: int) -> int:
        action = self.actor.act(plain(state))
        if not 0 <= action < self.legal.shape[1] or not self.legal[state, action]:
            raise IndexError("the agent chose an action that is not legal in its state")
        return index(action)


@compiled
class GreedyPolicy(NamedTuple):
    """The first best action in each row of a table."""

    q: QTable

    def write(self, choices: NDArray[np.uint32]) -> None:
        for state in range(len(choices)):
            choices[state] = self.q.first_best(state)


@compiled
class OwnPolicy(NamedTuple):
    """The chances that an agent's `policy` method gives. Without an `act`, they choose too."""

    agent: Any
    chances: NDArray[np.float64]
    legal: NDArray[np.bool_]
    rng: Stream

    def write(self, chances: NDArray[np.float64]) -> None:
        for state in range(len(chances)):
            self.agent.policy(state, chances[state])

    def act(self, state: int) -> int:
        chances = self.chances
        for action in range(len(chances)):
            chances[action] = 0.0
        self.agent.policy(state, chances)
        draw, choice = self.rng.uniform(), -1
        for action in range(len(chances)):
            # If the chances have overflowed to NaN, the first legal action is taken.
            if chances[action] > 0 or (choice < 0 and self.legal[state, action]):
                choice = action
            draw -= chances[action]
            if draw < 0:
                break
        return choice
