"""Pass a log's transitions through one of the engine's agents."""

from typing import Any

import numpy as np

from rlcli.engine.agent import Agent, Setup, Step
from rlcli.engine.exploration import Explorer
from rlcli.jit import frozen, index, kernel
from rlcli.mdp import Floats
from rlcli.offline.estimate import unknown_value
from rlcli.offline.logs import Log

_ROWS_AT_ONCE = 2**21  # Ctrl-C is seen between calls.


def replay(log: Log, agent: Agent, setup: Setup, sweeps: int) -> Floats:
    """The table after `sweeps` passes in the log's order. Any next action is the greedy one."""
    gamma = setup.gamma
    reward = log.reward + log.unexplored * gamma * unknown_value(log, gamma)
    numbers = (frozen(column, np.uint32) for column in (log.state, log.action, log.next_state))
    columns = (*numbers, frozen(reward), frozen(log.terminated | log.unexplored))
    total = sweeps * len(reward)
    for start in range(0, total, _ROWS_AT_ONCE):
        _learn(agent, setup.explorer, columns, start, min(start + _ROWS_AT_ONCE, total))
    return setup.q.cells


@kernel
def _learn(
    agent: Agent, explorer: Explorer, columns: tuple[Any, ...], start: int, stop: int
) -> None:
    state, action, next_state, reward, terminated = columns
    row = start % len(state)
    for _ in range(start, stop):
        after, ended = next_state[row], terminated[row]
        next_action = index(0) if ended else explorer.q.greedy(after, explorer.rng)
        agent.learn(Step(state[row], action[row], reward[row], after, next_action, ended, ended))
        row = row + 1 if row + 1 < len(state) else 0
