from typing import NamedTuple, Self

from rlcli.agents import QTable, Setup, Step, algorithm


@algorithm()
class QLearning(NamedTuple):
    """Learns from the best next action, whichever it takes."""

    q: QTable
    gamma: float

    @classmethod
    def build(cls, setup: Setup) -> Self:
        return cls(setup.q, setup.gamma)

    def learn(self, step: Step) -> None:
        future = 0.0 if step.terminated else self.q.best(step.next_state)
        self.q.update(step.state, step.action, step.reward + self.gamma * future)
