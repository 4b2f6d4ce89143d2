"""Pass a log's transitions through one of the engine's agents."""

from typing import Any

import numpy as np

from rlcli.engine.agent import Agent, Setup, Step
from rlcli.engine.exploration import Explorer
from rlcli.jit import frozen, index, kernel
from rlcli.mdp.model import Floats
from rlcli.offline.counted import rewards_with_unknown
from rlcli.offline.dataset import Dataset

_ROWS_AT_ONCE = 2**21  # Ctrl-C is seen between calls.


def replay(dataset: Dataset, agent: Agent, setup: Setup, sweeps: int) -> Floats:
    """The table after `sweeps` passes in the log's order.

    The next action, for SARSA, is the next row's where that carries on, and else the greedy one.
    """
    rows = np.arange(len(dataset.state)) if dataset.position is None else dataset.position.argsort()
    rows = rows[~dataset.censored[rows]]
    carries_on = np.append((np.diff(rows) == 1) & dataset.follows[rows[1:]], False)
    columns = (
        frozen(dataset.state[rows], np.uint32),
        frozen(dataset.action[rows], np.uint32),
        frozen(rewards_with_unknown(dataset, setup.gamma)[rows]),
        frozen(dataset.next_state[rows], np.uint32),
        frozen((dataset.terminated | dataset.unexplored)[rows]),
        frozen(carries_on),
    )
    total = sweeps * len(rows)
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
