"""R̄, the estimate of the reward a step that differential methods measure rewards against."""

from typing import NamedTuple, Self

from rlcli.engine.agent import Meter, Setup, Step
from rlcli.engine.rates import Rate
from rlcli.errors import RunFailed
from rlcli.jit import Record, compiled, record, record_type
from rlcli.schedules import Schedule

_ENDED = (
    "an episode ended, and a differential method is for tasks that never do. Use qlearning or "
    "sarsa."
)


@compiled
class Gain(NamedTuple):
    estimate: Record
    rate: Rate
    meter: Meter

    @classmethod
    def new(cls, setup: Setup, step_size: Schedule) -> Self:
        estimate = record(record_type(value=float))
        return cls(estimate, setup.rate(step_size), setup.meter("estimated_gain"))

    def surplus(self, step: Step) -> float:
        """r − R̄"""
        if step.terminated:  # Only a live environment can get this far.
            raise RunFailed(_ENDED)
        return float(step.reward - self.estimate.value)

    def move(self, error: float) -> None:
        """R̄ ← R̄ + β δ"""
        self.estimate.value += self.rate.use(0, 0) * error
        self.meter.record(self.estimate.value)
