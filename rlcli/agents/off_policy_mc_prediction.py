from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.agents import (
    Episode,
    Flag,
    ImportanceMeans,
    QTable,
    Record,
    Setup,
    Step,
    Weighting,
    algorithm,
)


@algorithm(predicts=True, off_policy=True, one_step=False)
class OffPolicyMCPrediction(NamedTuple):
    """Values a policy from the returns of another.

    V(s) is the mean of the returns that followed, each weighted by ρ = Π π(a|s) / b(a|s) over this
    step and the later ones, where π is the `policy` and b is the `behaviour`
    Sutton and Barto, sections 5.5 and 5.6.
    """

    q: QTable
    gamma: float
    first_visit: bool
    means: ImportanceMeans
    episode: Episode
    importance: Record
    ratios: NDArray[np.float64]  # for each step of the episode
    updated_in: NDArray[np.int64]  # the latest episode in which each state was updated

    @classmethod
    def build(
        cls, setup: Setup, weighting: Weighting = "weighted", first_visit: Flag = True
    ) -> Self:
        means, episode = ImportanceMeans.new(setup, weighting), Episode.new(setup)
        notes = setup.buffer(len(episode.visits), float), np.zeros(setup.shape[0], np.int64)
        return cls(setup.q, setup.gamma, first_visit, means, episode, setup.importance, *notes)

    def learn(self, step: Step) -> None:
        episode, ratios = self.episode, self.ratios
        ratios[episode.length()] = self.importance.ratio
        if not episode.add(step):
            return
        episode.sum_returns(self.gamma, 0.0 if step.terminated else self.q.get(step.next_state, 0))
        for time in range(episode.length() - 2, -1, -1):
            ratios[time] *= ratios[time + 1]
        for time in range(episode.length()):
            visit = episode.visits[time]
            if self.updated_in[visit.state] < episode.number() or not self.first_visit:
                self.updated_in[visit.state] = episode.number()
                self.means.add(visit.state, 0, visit.reward, ratios[time])
        episode.clear()
