from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.agents import (
    Episode,
    Explorer,
    ImportanceMeans,
    InputError,
    QTable,
    Setup,
    Step,
    Weighting,
    algorithm,
)


@algorithm(one_step=False)
class OffPolicyMC(NamedTuple):
    """Learns the greedy policy from whole returns.

    Q(s, a) is the mean of the returns that followed, each weighted by ρ = Π π(a′|s′) / b(a′|s′)
    over the later steps, where π is greedy and b is the exploration rule
    Sutton and Barto, section 5.7.
    """

    q: QTable
    explorer: Explorer
    gamma: float
    means: ImportanceMeans
    episode: Episode
    chances: NDArray[np.float64]  # b(a|s) of each action in the episode

    @classmethod
    def build(cls, setup: Setup, weighting: Weighting = "weighted") -> Self:
        if not hasattr(setup.explorer, "chance"):
            raise InputError(
                "importance sampling needs a behaviour that may always take the greedy action, "
                "and ucb does not. Explore with epsilon-greedy or softmax, or use tree-backup."
            )
        means, episode = ImportanceMeans.new(setup, weighting), Episode.new(setup)
        chances = setup.buffer(len(episode.visits), float)
        return cls(setup.q, setup.explorer, setup.gamma, means, episode, chances)

    def act(self, state: int) -> int:
        action = self.explorer.act(state)
        self.chances[self.episode.length()] = self.explorer.chance(state, action)  # type: ignore[union-attr]
        return action

    def learn(self, step: Step) -> None:
        episode, ratio = self.episode, 1.0
        if not episode.add(step):
            return
        episode.sum_returns(self.gamma, 0.0 if step.terminated else self.q.best(step.next_state))
        for time in range(episode.length() - 1, -1, -1):
            visit = episode.visits[time]
            self.means.add(visit.state, visit.action, visit.reward, ratio)
            is_greedy = visit.action == self.q.first_best(visit.state)
            ratio = ratio / self.chances[time] if is_greedy and time else 0.0
        episode.clear()
