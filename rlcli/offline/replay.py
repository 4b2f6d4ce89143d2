"""Pass a log's transitions through one of the engine's agents."""

from typing import Any

import numpy as np

from rlcli.engine.agent import Agent, Setup, Step
from rlcli.engine.exploration import Explorer
from rlcli.jit import frozen, index, kernel
from rlcli.model.mdp import Floats
from rlcli.offline.dataset import Log
from rlcli.offline.estimate import rewards_with_unknown

_ROWS_AT_ONCE = 2**21  # Ctrl-C is seen between calls.


def replay(log: Log, agent: Agent, setup: Setup, sweeps: int) -> Floats:
    """The table after `sweeps` passes in the log's order.

    The next action, for SARSA, is the next row's where that carries on, and else the greedy one.
    """
    carries_on = np.append(~log.begins[1:] & (log.next_state[:-1] == log.state[1:]), False)
    columns = (
        frozen(log.state, np.uint32),
        frozen(log.action, np.uint32),
        frozen(rewards_with_unknown(log, setup.gamma)),
        frozen(log.next_state, np.uint32),
        frozen(log.terminated | log.unexplored),
        frozen(carries_on),
    )
    total = sweeps * len(log.state)
    for start in range(0, total, _ROWS_AT_ONCE):
        _learn(agent, setup.explorer, columns, start, min(start + _ROWS_AT_ONCE, total))
    return setup.q.cells


@kernel
def _learn(
    agent: Agent, explorer: Explorer, columns: tuple[Any, ...], start: int, stop: int
) -> None:
    state, action, reward, next_state, terminated, carries_on = columns
    row = start % len(state)
    for _ in range(start, stop):
        after, ended = next_state[row], terminated[row]
        if ended:
            next_action = index(0)
        elif carries_on[row]:
            next_action = action[row + 1]
        else:
            next_action = explorer.q.greedy(after, explorer.rng)
        last = ended or not carries_on[row]
        agent.learn(Step(state[row], action[row], reward[row], after, next_action, ended, last))
        row = row + 1 if row + 1 < len(state) else 0
