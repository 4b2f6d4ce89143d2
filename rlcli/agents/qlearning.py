from typing import NamedTuple, Self

from rlcli.agents import QTable, Setup, Step, algorithm


@algorithm()
class QLearning(NamedTuple):
    """Learns from the best next action, whichever it takes.

    Q(s, a) ← Q(s, a) + α (r + γ max Q(s′, ·) − Q(s, a))
    Sutton and Barto, section 6.5.
    """

    q: QTable
    gamma: float

    @classmethod
    def build(cls, setup: Setup) -> Self:
        return cls(setup.q, setup.gamma)

    def learn(self, step: Step) -> None:
        future = 0.0 if step.terminated else self.q.best(step.next_state)
        self.q.update(step.state, step.action, step.reward + self.gamma * future)
