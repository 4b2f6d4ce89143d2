from typing import NamedTuple, Self

from rlcli.agents import QTable, Setup, Step, algorithm
from rlcli.agents.traces import TraceKind, Traces
from rlcli.options import Probability


@algorithm(chooses_first=True, one_step=False)
class SarsaLambda(NamedTuple):
    """SARSA that passes errors back along a fading trace."""

    q: QTable
    traces: Traces
    gamma: float

    @classmethod
    def build(
        cls, setup: Setup, lambda_: Probability = 0.8, traces: TraceKind = "replacing"
    ) -> Self:
        return cls(setup.q, Traces.new(setup, lambda_, traces), setup.gamma)

    def learn(self, step: Step) -> None:
        future = 0.0 if step.terminated else self.q.get(step.next_state, step.next_action)
        self.traces.update(step, step.reward + self.gamma * future)
