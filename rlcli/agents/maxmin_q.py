from typing import Annotated, NamedTuple, Self

from pydantic import Field

from rlcli.agents import Count, QTable, Setup, Step, Stream, algorithm, index


@algorithm()
class MaxminQ(NamedTuple):
    """Q-learning on the lowest of several estimates.

    Qᵢ(s, a) ← Qᵢ(s, a) + α (r + γ max Q(s′, ·) − Qᵢ(s, a)) for a random i, where Q = minᵢ Qᵢ
    Lan, Pan, Fyshe and White, "Maxmin Q-learning" (2020).
    """

    lowest: QTable
    estimates: QTable  # All the tables in one: a state has a row for each.
    tables: int
    gamma: float
    rng: Stream

    @classmethod
    def build(cls, setup: Setup, tables: Annotated[Count, Field(le=64)] = 2) -> Self:
        setup.refuse_tiles("acts on the lowest of its estimates, which no sum of tiles can hold")
        return cls(setup.q, setup.new_table(rows_a_state=tables), tables, setup.gamma, setup.rng)

    def learn(self, step: Step) -> None:
        estimates, action, first = self.estimates, step.action, self.tables * step.state
        future = 0.0 if step.terminated else self.lowest.best(step.next_state)
        learner = index(first + self.rng.below(self.tables))
        estimates.update(learner, action, step.reward + self.gamma * future)
        lowest = estimates.get(learner, action)
        for table in range(self.tables):
            value = estimates.get(index(first + table), action)
            lowest = value if value < lowest else lowest
        self.lowest.set(step.state, action, lowest)
