from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.agents import QTable, Setup, Step, algorithm
from rlcli.agents.n_step_sarsa import VISIT
from rlcli.engine.rates import Counted
from rlcli.jit import Record, record, record_type
from rlcli.options import Flag

# An episode that runs longer is learned from in pieces, as if it had been cut.
_LONGEST_EPISODE = 2**24


@algorithm(chooses_first=True, one_step=False)
class MonteCarlo(NamedTuple):
    """Learns from whole returns, when the episode is over."""

    q: QTable
    gamma: float
    first_visit: bool
    visits: NDArray[np.void]
    updated_in: NDArray[np.int64]  # the latest episode in which each pair was updated
    episode: Record

    @classmethod
    def build(cls, setup: Setup, first_visit: Flag = True, sample_average: Flag = False) -> Self:
        q = setup.q._replace(alpha=Counted.new(1, 1, setup.shape)) if sample_average else setup.q
        visits = setup.buffer(min(setup.max_steps, _LONGEST_EPISODE), VISIT)
        episode = record(record_type(number=int, length=int), number=1)
        return cls(q, setup.gamma, first_visit, visits, np.zeros(setup.shape, np.int64), episode)

    def learn(self, step: Step) -> None:
        episode = self.episode
        visit = self.visits[episode.length]
        visit.state, visit.action, visit.reward = step.state, step.action, step.reward
        episode.length += 1
        if not step.last and episode.length < len(self.visits):
            return

        # Each reward is replaced by the return from there. A cut is not an end: it bootstraps.
        future = 0.0 if step.terminated else self.q.get(step.next_state, step.next_action)
        for time in range(episode.length - 1, -1, -1):
            future = self.visits[time].reward + self.gamma * future
            self.visits[time].reward = future
        for time in range(episode.length):
            visit = self.visits[time]
            if not self.first_visit or self.updated_in[visit.state, visit.action] < episode.number:
                self.updated_in[visit.state, visit.action] = episode.number
                self.q.update(visit.state, visit.action, visit.reward)
        episode.number += 1
        episode.length = 0
