from rlcli.agents import Step, algorithm
from rlcli.agents.sarsa_lambda import SarsaLambda


@algorithm(chooses_first=False)
class QLambda(SarsaLambda):
    """Q-learning with traces, cut on exploring (Watkins)."""

    def learn(self, step: Step) -> None:
        if self.q.get(step.state, step.action) < self.q.best(step.state):
            self.traces.clear()
        future = 0.0 if step.terminated else self.q.best(step.next_state)
        self.traces.update(step, step.reward + self.gamma * future)
