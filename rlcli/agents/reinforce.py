from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.agents import (
    ONE_OVER_N,
    Episode,
    Flag,
    Preferences,
    Setup,
    StateValues,
    Step,
    StepSize,
    algorithm,
)


@algorithm(one_step=False)
class Reinforce(NamedTuple):
    """Makes actions likelier by the return that followed them.

    H(s, ·) ← H(s, ·) + α (G − V(s)) ∇ ln π(a|s), where π is the softmax of H
    Sutton and Barto, sections 13.3 and 13.4. On one state it is the gradient bandit of 2.8.
    """

    actor: Preferences
    values: StateValues
    episode: Episode
    gamma: float
    baseline: bool
    is_mean: bool
    fade: float

    @classmethod
    def build(
        cls,
        setup: Setup,
        baseline: Flag = True,
        beta: StepSize | None = None,
        discount_updates: Flag = False,
    ) -> Self:
        values = StateValues.new(setup, beta or ONE_OVER_N)
        parts = Preferences.new(setup), values, Episode.new(setup)
        fade = setup.gamma if discount_updates else 1.0
        return cls(*parts, setup.gamma, baseline, beta is None, fade)

    def policy(self, state: int, chances: NDArray[np.float64]) -> None:
        self.actor.write(state, chances)

    def learn(self, step: Step) -> None:
        episode, values, weight = self.episode, self.values, 1.0
        if not episode.add(step):
            return
        episode.sum_returns(self.gamma, 0.0 if step.terminated else values.get(step.next_state))
        for time in range(episode.length()):
            visit = episode.visits[time]
            advantage = values.update(visit.state, visit.reward)
            if not self.baseline:
                advantage = visit.reward
            elif self.is_mean:  # As in the gradient bandit, the mean includes the latest return.
                advantage = visit.reward - values.get(visit.state)
            self.actor.ascend(visit.state, visit.action, weight * advantage)
            weight *= self.fade
        episode.clear()
