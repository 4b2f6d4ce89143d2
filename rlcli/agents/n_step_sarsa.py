from typing import NamedTuple, Self

from rlcli.agents import QTable, Setup, Step, Window, WindowLength, algorithm


@algorithm(chooses_first=True, one_step=False)
class NStepSarsa(NamedTuple):
    """SARSA that waits for n rewards before it bootstraps.

    Q(s, a) ← Q(s, a) + α (r₁ + γ r₂ + … + γⁿ Q(sₙ, aₙ) − Q(s, a))
    Sutton and Barto, section 7.2.
    """

    q: QTable
    gamma: float
    window: Window

    @classmethod
    def build(cls, setup: Setup, n: WindowLength = 4) -> Self:
        return cls(setup.q, setup.gamma, Window.new(n))

    def learn(self, step: Step) -> None:
        window = self.window
        window.add(step)
        while window.is_due(step):
            target = 0.0 if step.terminated else self.q.get(step.next_state, step.next_action)
            for ahead in range(window.length() - 1, -1, -1):
                target = window.visit(ahead).reward + self.gamma * target
            oldest = window.pop()
            self.q.update(oldest.state, oldest.action, target)
