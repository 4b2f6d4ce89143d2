from typing import NamedTuple, Self

from rlcli.agents import Gain, QTable, Setup, Step, StepSize, algorithm


@algorithm(differential=True)
class DifferentialQ(NamedTuple):
    """Q-learning for the reward a step, with no discount.

    Q(s, a) ← Q(s, a) + α δ and R̄ ← R̄ + β δ, where δ = r − R̄ + max Q(s′, ·) − Q(s, a)
    Wan, Naik and Sutton, "Learning and planning in average-reward Markov decision processes"
    (2021), whose η α is β here.
    """

    q: QTable
    gain: Gain

    @classmethod
    def build(cls, setup: Setup, beta: StepSize = 0.01) -> Self:
        return cls(setup.q, Gain.new(setup, beta))

    def learn(self, step: Step) -> None:
        target = self.gain.surplus(step) + self.q.best(step.next_state)
        self.gain.move(target - self.q.get(step.state, step.action))
        self.q.update(step.state, step.action, target)
