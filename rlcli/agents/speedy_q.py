from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.agents import QTable, Setup, Step, algorithm


@algorithm(one_step=False)
class SpeedyQ(NamedTuple):
    """Q-learning that passes each change on almost in full.

    Q(s, a) ← Q(s, a) + α (r + γ V⁻(s′) − Q(s, a)) + (1 − α) γ (V(s′) − V⁻(s′)), where V is
    max Q, and V⁻(s′) is what that was before the latest update in s′
    Azar, Munos, Ghavamzadeh and Kappen, "Speedy Q-learning" (2011), which updates all pairs at once
    with α = 1/n.
    """

    q: QTable
    gamma: float
    rise: NDArray[np.float64]  # V − V⁻

    @classmethod
    def build(cls, setup: Setup) -> Self:
        return cls(setup.q, setup.gamma, np.zeros(setup.shape[0]))

    def learn(self, step: Step) -> None:
        q, state, action = self.q, step.state, step.action
        future = 0.0 if step.terminated else q.best(step.next_state)
        rise = 0.0 if step.terminated else self.rise[step.next_state]
        before = q.best(state)
        q.update(state, action, step.reward + self.gamma * (future - rise))
        q.set(state, action, q.get(state, action) + (1 - q.tally.alpha) * self.gamma * rise)
        self.rise[state] = q.best(state) - before
