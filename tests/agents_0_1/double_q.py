from typing import NamedTuple, Self

from rlcli.agents import QTable, Setup, Step, Stream, algorithm
from rlcli.jit import index


@algorithm()
class DoubleQ(NamedTuple):
    """One table picks the next action and another values it."""

    mean: QTable
    # Both tables in one: a state's rows are 2s and 2s + 1, so the coin needs no branch.
    both: QTable
    gamma: float
    rng: Stream

    @classmethod
    def build(cls, setup: Setup) -> Self:
        return cls(setup.q, setup.new_table(rows_a_state=2), setup.gamma, setup.rng)

    def learn(self, step: Step) -> None:
        both, action, coin = self.both, step.action, self.rng.below(2)
        future = 0.0
        if not step.terminated:
            chooser, judge = self.rows(step.next_state, coin)
            future = both.get(judge, both.greedy(chooser, self.rng))
        learner, other = self.rows(step.state, coin)
        both.update(learner, action, step.reward + self.gamma * future)
        self.mean.set(step.state, action, (both.get(learner, action) + both.get(other, action)) / 2)

    def rows(self, state: int, coin: int) -> tuple[int, int]:
        return index(2 * state + coin), index(2 * state + 1 - coin)
