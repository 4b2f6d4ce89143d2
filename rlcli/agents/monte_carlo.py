from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.agents import Counted, Episode, Flag, QTable, Setup, Step, algorithm


@algorithm(chooses_first=True, one_step=False)
class MonteCarlo(NamedTuple):
    """Learns from whole returns, when the episode is over.

    Q(s, a) ← Q(s, a) + α (G − Q(s, a)), where G is the return that followed
    Sutton and Barto, section 5.4.
    """

    q: QTable
    gamma: float
    first_visit: bool
    episode: Episode
    updated_in: NDArray[np.int64]  # the latest episode in which each pair was updated

    @classmethod
    def build(cls, setup: Setup, first_visit: Flag = True, sample_average: Flag = False) -> Self:
        q = setup.q._replace(alpha=Counted.new(1, 1, setup.shape)) if sample_average else setup.q
        return cls(q, setup.gamma, first_visit, Episode.new(setup), np.zeros(setup.shape, np.int64))

    def learn(self, step: Step) -> None:
        episode = self.episode
        if not episode.add(step):
            return
        # A cut is not an end: it bootstraps.
        future = 0.0 if step.terminated else self.q.get(step.next_state, step.next_action)
        episode.sum_returns(self.gamma, future)
        for time in range(episode.length()):
            visit = episode.visits[time]
            is_first = self.updated_in[visit.state, visit.action] < episode.number()
            if is_first or not self.first_visit:
                self.updated_in[visit.state, visit.action] = episode.number()
                self.q.update(visit.state, visit.action, visit.reward)
        episode.clear()
