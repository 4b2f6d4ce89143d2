from typing import NamedTuple, Self

from rlcli.agents import Explorer, QTable, Setup, Step, algorithm


@algorithm()
class ExpectedSarsa(NamedTuple):
    """Learns from the mean of the actions it might take next."""

    q: QTable
    explorer: Explorer
    gamma: float

    @classmethod
    def build(cls, setup: Setup) -> Self:
        return cls(setup.q, setup.explorer, setup.gamma)

    def learn(self, step: Step) -> None:
        future = 0.0 if step.terminated else self.explorer.expected(step.next_state)
        self.q.update(step.state, step.action, step.reward + self.gamma * future)
