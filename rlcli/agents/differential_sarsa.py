from typing import NamedTuple, Self

from rlcli.agents import Gain, QTable, Setup, Step, StepSize, algorithm


@algorithm(chooses_first=True, differential=True)
class DifferentialSarsa(NamedTuple):
    """SARSA for the reward a step, with no discount.

    Q(s, a) ← Q(s, a) + α δ and R̄ ← R̄ + β δ, where δ = r − R̄ + Q(s′, a′) − Q(s, a)
    Sutton and Barto, section 10.3.
    """

    q: QTable
    gain: Gain

    @classmethod
    def build(cls, setup: Setup, beta: StepSize = 0.01) -> Self:
        return cls(setup.q, Gain.new(setup, beta))

    def learn(self, step: Step) -> None:
        target = self.gain.surplus(step) + self.q.get(step.next_state, step.next_action)
        self.gain.move(target - self.q.get(step.state, step.action))
        self.q.update(step.state, step.action, target)
