from typing import NamedTuple, Self

from rlcli.agents import QTable, Setup, Step, Stream, algorithm


@algorithm()
class DoubleQ(NamedTuple):
    """One table picks the next action and another values it."""

    mean: QTable
    tables: tuple[QTable, QTable]
    gamma: float
    rng: Stream

    @classmethod
    def build(cls, setup: Setup) -> Self:
        return cls(setup.q, (setup.new_table(), setup.new_table()), setup.gamma, setup.rng)

    def learn(self, step: Step) -> None:
        if self.rng.uniform() < 0.5:
            self.teach(self.tables[0], self.tables[1], step)
        else:
            self.teach(self.tables[1], self.tables[0], step)

    def teach(self, chooser: QTable, judge: QTable, step: Step) -> None:
        state, action = step.state, step.action
        future = 0.0
        if not step.terminated:
            future = judge.get(step.next_state, chooser.greedy(step.next_state, self.rng))
        chooser.update(state, action, step.reward + self.gamma * future)
        self.mean.set(state, action, (chooser.get(state, action) + judge.get(state, action)) / 2)
