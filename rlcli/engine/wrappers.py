"""Agents that stand in for another: to record it, to check it, or to learn nothing."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.agent import Agent, Step
from rlcli.jit import Record, compiled, index, record, record_type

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
    tally: Record
    rows: NDArray[np.void]
    cursor: Record

    @classmethod
    def new(cls, agent: Agent, tally: Record, rows: NDArray[np.void]) -> "Recorder":
        return cls(agent, tally, rows, record(record_type(row=int)))

    def learn(self, step: Step) -> None:
        tally, row = self.tally, self.rows[self.cursor.row]
        before = tally.updates
        self.agent.learn(step)
        row.state, row.action, row.next_state = step.state, step.action, step.next_state
        row.reward, row.terminated, row.last = step.reward, step.terminated, step.last
        row.old, row.target, row.alpha, row.new = tally.old, tally.target, tally.alpha, tally.new
        row.updates = tally.updates - before
        self.cursor.row += 1


@compiled
class CheckedActor(NamedTuple):
    """Worlds trust the actions that they are given, so a user's own `act` is checked here."""

    actor: Any
    legal: NDArray[np.bool_]

    def act(self, state: int) -> int:
        action = self.actor.act(state)
        if not 0 <= action < self.legal.shape[1] or not self.legal[state, action]:
            raise IndexError("act() chose an action that is not legal in its state")
        return index(action)


@compiled
class FixedPolicy(NamedTuple):
    """Leaves the table as it is, so that the loop plays a fixed policy."""

    gamma: float

    def learn(self, step: Step) -> None:
        pass
