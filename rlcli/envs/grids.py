"""A grid and its rules, as a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rlcli import limits
from rlcli.errors import InputError
from rlcli.mdp import MDP, from_arrays
from rlcli.names import MOVES, Grid, Labels, Names


@dataclass(frozen=True)
class Rules:
    step_reward: float = -1
    goal_reward: float = 0
    hole_reward: float = -100
    cliff_reward: float = -100
    slip: float = 0  # the chance of moving sideways, half to each side
    moves: Mapping[str, tuple[int, int]] = field(default_factory=lambda: MOVES)
    gusts: bool = False  # a wind is one weaker, the same or one stronger, with equal chance
    stranded: Sequence[int] = ()  # walls that an agent may be standing on


def grid_model(grid: Grid, rules: Rules) -> MDP:
    kinds = np.frombuffer("".join(grid.rows).encode(), "S1")
    start, goal, hole, cliff, wall, exits = (kinds == kind.encode() for kind in "SGHC#X")
    if cliff.any() and start.sum() > 1:
        raise InputError("a cliff sends the agent back to the start, so the map needs a single S.")
    standing = ~(goal | hole | cliff | wall | exits)
    standing[list(rules.stranded)] = True
    cells = np.flatnonzero(standing).astype(np.int32)

    turns = {0: 1 - rules.slip, -1: rules.slip / 2, 1: rules.slip / 2}
    gusts = (-1, 0, 1) if rules.gusts else (0,)
    luck = [(turn, gust, p / len(gusts)) for turn, p in turns.items() for gust in gusts if p > 0]
    shape = len(cells), len(rules.moves), len(luck)
    limits.check_model(len(kinds), len(rules.moves), int(np.prod(shape)))

    row, column = np.divmod(cells, grid.width)
    wind = np.array(grid.wind or [0] * grid.width, np.int32)[column]
    landing = np.empty(shape, np.int32)
    for action, (down, right) in enumerate(rules.moves.values()):
        for number, (turn, gust, _) in enumerate(luck):
            rows, columns = (turn * right, -turn * down) if turn else (down, right)
            new_row = np.clip(row + rows - wind - gust * (wind != 0), 0, grid.height - 1)
            target = new_row * grid.width + np.clip(column + columns, 0, grid.width - 1)
            landing[:, action, number] = np.where(wall[target], cells, target)
    landed = landing.ravel()

    pay = np.select(
        [goal, hole, cliff],
        [rules.goal_reward, rules.hole_reward, rules.cliff_reward],
        float(rules.step_reward),
    )
    pay[list(grid.exits)] = list(grid.exits.values())
    pairs = cells[:, None] * len(rules.moves) + np.arange(len(rules.moves), dtype=np.int32)
    return from_arrays(
        Names(Labels.of(range(len(kinds))), Labels.of(list(rules.moves)), grid=grid),
        start / start.sum(),
        np.repeat(pairs.ravel(), len(luck)),
        probability=np.tile([chance for *_, chance in luck], pairs.size),
        next_state=np.where(cliff, start.argmax(), np.arange(len(kinds))).astype(np.int32)[landed],
        reward=pay[landed],
        terminated=(goal | hole | exits)[landed],
        success=(goal | (exits & (pay > 0)))[landed],
        failure=(hole | cliff | (exits & (pay < 0)))[landed],
    )
