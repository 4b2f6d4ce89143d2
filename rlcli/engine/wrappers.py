"""Agents that stand in for another: to record it, to run its schedules, or to learn nothing."""

from inspect import ismethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.agent import Agent, Step
from rlcli.engine.rates import Timed
from rlcli.engine.table import QTable
from rlcli.jit import Record, compiled, record, record_type

TRANSITION = record_type(
    state=np.uint32,
    action=np.uint32,
    next_state=np.uint32,
    terminated=bool,
    last=bool,
    reward=float,
    updates=int,
    old=float,
    target=float,
    alpha=float,
    new=float,
)


@compiled
class Recorder(NamedTuple):
    """Writes down each step, with the latest update that the agent made for it."""

    agent: Agent
    q: QTable
    rows: NDArray[np.void]
    cursor: Record

    @classmethod
    def new(cls, agent: Agent, q: QTable, rows: NDArray[np.void]) -> "Recorder":
        return cls(agent, q, rows, record(record_type(row=int)))

    def learn(self, step: Step) -> None:
        tally, row = self.q.tally, self.rows[self.cursor.row]
        before = tally.updates
        self.agent.learn(step)
        row.state, row.next_state = self.q.row(step.state), self.q.row(step.next_state)
        row.action = step.action
        row.reward, row.terminated, row.last = step.reward, step.terminated, step.last
        row.old, row.target, row.alpha, row.new = tally.old, tally.target, tally.alpha, tally.new
        row.updates = tally.updates - before
        self.cursor.row += 1


@compiled
class Scheduled(NamedTuple):
    """Moves an agent's own schedules on."""

    agent: Agent
    rates: tuple[Timed, ...]

    def learn(self, step: Step) -> None:
        self.agent.learn(step)
        for rate in self.rates:
            rate.tick(True)
            if step.last:
                rate.tick(False)


@compiled
class FixedPolicy(NamedTuple):
    """Leaves the table as it is, so that the loop plays a fixed policy."""

    gamma: float

    def learn(self, step: Step) -> None:
        pass


def innermost(agent: Any) -> Any:
    """The algorithm itself, inside whatever records or checks it."""
    wraps = isinstance(agent, Recorder) or getattr(agent, "wraps", None) is True
    return innermost(agent.agent) if wraps else agent


def has_own_act(agent: Any) -> bool:
    return ismethod(getattr(innermost(agent), "act", None))


def has_own_policy(agent: Any) -> bool:
    return ismethod(getattr(innermost(agent), "policy", None))
