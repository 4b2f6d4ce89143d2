from typing import NamedTuple, Self

from rlcli.agents import QTable, Setup, Step, Window, WindowLength, algorithm


@algorithm(one_step=False)
class TreeBackup(NamedTuple):
    """Q-learning that looks up to n greedy steps ahead.

    Q(s, a) ← Q(s, a) + α (G − Q(s, a)), where G = r + γ G′ if the next action is a best one, and
    G = r + γ max Q(s′, ·) if it is not, or after n steps
    Sutton and Barto, section 7.5, with the greedy policy as the target.
    """

    q: QTable
    gamma: float
    window: Window

    @classmethod
    def build(cls, setup: Setup, n: WindowLength = 4) -> Self:
        return cls(setup.q, setup.gamma, Window.new(n))

    def learn(self, step: Step) -> None:
        q, window = self.q, self.window
        window.add(step)
        while window.is_due(step):
            future = 0.0 if step.terminated else q.best(step.next_state)
            for ahead in range(window.length() - 1, 0, -1):
                later = window.visit(ahead)
                best = q.best(later.state)
                is_greedy = q.get(later.state, later.action) == best
                future = later.reward + self.gamma * future if is_greedy else best
            oldest = window.pop()
            q.update(oldest.state, oldest.action, oldest.reward + self.gamma * future)
