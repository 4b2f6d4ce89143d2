from typing import NamedTuple, Self

from rlcli.agents import QTable, Setup, Step, algorithm


@algorithm(chooses_first=True)
class Sarsa(NamedTuple):
    """Learns from the next action that it really takes."""

    q: QTable
    gamma: float

    @classmethod
    def build(cls, setup: Setup) -> Self:
        return cls(setup.q, setup.gamma)

    def learn(self, step: Step) -> None:
        future = 0.0 if step.terminated else self.q.get(step.next_state, step.next_action)
        self.q.update(step.state, step.action, step.reward + self.gamma * future)
