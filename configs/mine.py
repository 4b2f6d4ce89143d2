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
            best, worst = self.q.best(step.next_state), self.worst(step.next_state)
            future = (1 - self.caution) * best + self.caution * worst
        self.q.update(step.state, step.action, step.reward + self.gamma * future)

    def worst(self, state):  # Plain loops are quicker here than NumPy's calls, which make arrays.
        value = self.q.best(state)
        for action in range(self.q.actions()):
            if self.q.legal[state, action]:
                value = min(value, self.q.get(state, action))
        return value
