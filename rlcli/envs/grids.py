"""A grid and its rules, as a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rlcli import limits
from rlcli.errors import InputError
from rlcli.mdp.model import MDP, Flags, Ints, from_arrays
from rlcli.mdp.names import MOVES, Grid, Labels, Names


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
    exit_action: bool = False  # an ending pays on a move of its own, and not on landing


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

    wind = np.array(grid.wind or [0] * grid.width, np.int32)[cells % grid.width]
    walls = wall.reshape(grid.height, grid.width)
    landing = np.empty(shape, np.int32)
    for action, (down, right) in enumerate(rules.moves.values()):
        for number, (turn, gust, _) in enumerate(luck):
            rows, columns = (turn * right, -turn * down) if turn else (down, right)
            landing[:, action, number] = _moved(walls, cells, rows, columns)
            if grid.wind:
                windy = np.flatnonzero(wind)
                beside = _moved(walls, cells[windy], 0, columns)
                landing[windy, action, number] = _blown(walls, beside, rows - wind[windy] - gust)
    landed = landing.ravel()

    pay = np.select(
        [goal, hole, cliff],
        [rules.goal_reward, rules.hole_reward, rules.cliff_reward],
        float(rules.step_reward),
    )
    pay[list(grid.exits)] = list(grid.exits.values())
    ends = goal | hole | exits
    on_landing = {
        "next_state": np.where(cliff, start.argmax(), np.arange(len(kinds))).astype(np.int32),
        "reward": pay,
        "terminated": ends,
        "success": goal | (exits & (pay > 0)),
        "failure": hole | cliff | (exits & (pay < 0)),
    }
    actions = [*rules.moves, "exit"] if rules.exit_action else list(rules.moves)
    pairs = cells[:, None] * len(actions) + np.arange(len(rules.moves), dtype=np.int32)
    pair: Ints = np.repeat(pairs.ravel(), len(luck))
    outcomes = {name: column[landed] for name, column in on_landing.items()}
    outcomes["probability"] = np.tile([chance for *_, chance in luck], pairs.size)
    if rules.exit_action:
        # Landing on an ending is then a step like any other, and all the rest comes on leaving.
        outcomes["reward"][ends[landed]] = rules.step_reward
        for mark in ("terminated", "success", "failure"):
            outcomes[mark][ends[landed]] = False
        leaving = on_landing | {"probability": np.ones(len(kinds))}
        outcomes = {name: np.append(each, leaving[name][ends]) for name, each in outcomes.items()}
        pair = np.append(pair, (np.flatnonzero(ends) + 1) * len(actions) - 1)
    names = Names(Labels.of(range(len(kinds))), Labels.of(actions), grid=grid)
    return from_arrays(names, start / start.sum(), pair, **outcomes)


def _moved(walls: Flags, cells: Ints, down: int | Ints, right: int) -> Ints:
    """Where one move leads from each cell. An edge holds it back, and a wall cancels it."""
    height, width = walls.shape
    row, column = np.divmod(cells, width)
    target = np.clip(row + down, 0, height - 1) * width + np.clip(column + right, 0, width - 1)
    return np.where(walls.ravel()[target], cells, target)


def _blown(walls: Flags, cells: Ints, down: Ints) -> Ints:
    """Go that many rows one at a time, so that no wind carries the agent through a wall."""
    for done in range(min(np.abs(down).max(initial=0), len(walls))):
        cells = _moved(walls, cells, np.sign(down) * (np.abs(down) > done), 0)
    return cells
