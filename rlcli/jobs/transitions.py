"""The steps that the engine takes, written down: for `trace`, and for exported logs."""

from typing import Any

from numpy.typing import NDArray

from rlcli.engine.agent import Agent, Setup
from rlcli.engine.wrappers import TRANSITION, Recorder
from rlcli.envs.problem import Problem
from rlcli.jit import interruptible
from rlcli.jobs.training import Training


def record_steps(problem: Problem, agent: Agent, setup: Setup, seed: int) -> NDArray[Any]:
    """At most `setup.budget.steps` rows."""
    recorder = Recorder.new(agent, setup.q, setup.buffer(setup.budget.steps, TRANSITION))

    def play() -> int:
        with Training(problem.for_seed(seed), recorder, setup, [seed]) as training:
            records, _ = training.run()
        return int(records.totals["steps"][0])

    return recorder.rows[: interruptible(play)]
