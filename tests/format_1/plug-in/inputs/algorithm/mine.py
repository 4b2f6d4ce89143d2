"""A sample algorithm. Try: rlcli compare qlearning configs/mine.py:MyAgent --env cliff"""

from typing import NamedTuple

from rlcli.agents import QTable, algorithm


@algorithm()
class MyAgent(NamedTuple):
    """Q-learning that fears its worst next action a little."""

    q: QTable
    gamma: float
    caution: float

    @classmethod
    def build(cls, setup, caution=0.05):  # A parameter with a default is an option.
        return cls(setup.q, setup.gamma, caution)

    def learn(self, step):
        future = 0.0
        if not step.terminated:
            values = self.q.cells[step.next_state][self.q.legal[step.next_state]]
            future = (1 - self.caution) * values.max() + self.caution * values.min()
        self.q.update(step.state, step.action, step.reward + self.gamma * future)
