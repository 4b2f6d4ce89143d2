from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.agents import (
    Flag,
    Preferences,
    Record,
    Setup,
    StateValues,
    Step,
    StepSize,
    algorithm,
    record,
    record_type,
)


@algorithm(one_step=False)
class ActorCritic(NamedTuple):
    """Makes actions likelier by the TD error of a critic.

    H(s, ·) ← H(s, ·) + α δ ∇ ln π(a|s) and V(s) ← V(s) + β δ, where δ = r + γ V(s′) − V(s)
    Sutton and Barto, section 13.5.
    """

    actor: Preferences
    critic: StateValues
    gamma: float
    fade: float
    now: Record

    @classmethod
    def build(cls, setup: Setup, beta: StepSize = 0.1, discount_updates: Flag = False) -> Self:
        fade, now = setup.gamma if discount_updates else 1.0, record_type(weight=float)
        critic = StateValues.new(setup, beta)
        return cls(Preferences.new(setup), critic, setup.gamma, fade, record(now, weight=1))

    def policy(self, state: int, chances: NDArray[np.float64]) -> None:
        self.actor.write(state, chances)

    def learn(self, step: Step) -> None:
        future = 0.0 if step.terminated else self.critic.get(step.next_state)
        error = self.critic.update(step.state, step.reward + self.gamma * future)
        self.actor.ascend(step.state, step.action, self.now.weight * error)
        self.now.weight = 1.0 if step.last else self.now.weight * self.fade
