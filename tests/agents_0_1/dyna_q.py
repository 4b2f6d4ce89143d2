from typing import NamedTuple, Self

from rlcli.agents import QTable, Setup, Step, Stream, algorithm
from rlcli.agents.memory import Memory, PlanningSteps


@algorithm(one_step=False)
class DynaQ(NamedTuple):
    """Q-learning that also replays remembered steps."""

    q: QTable
    memory: Memory
    planning_steps: int
    rng: Stream

    @classmethod
    def build(cls, setup: Setup, planning_steps: PlanningSteps = 10) -> Self:
        return cls(setup.q, Memory.new(setup), planning_steps, setup.rng)

    def learn(self, step: Step) -> None:
        self.memory.store(step)
        self.q.update(step.state, step.action, self.memory.target(step.state, step.action))
        for _ in range(self.planning_steps):
            state, action = self.memory.sample(self.rng)
            self.q.update(state, action, self.memory.target(state, action))
