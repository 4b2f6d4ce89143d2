"""Mazes for planning. Reaching the goal pays 1, and nothing else pays."""

from dataclasses import replace

from rlcli.envs.grids import Rules, grid_model
from rlcli.envs.presets import preset
from rlcli.mdp.model import MDP, Earlier
from rlcli.mdp.names import Grid
from rlcli.options import Count

_RULES = Rules(step_reward=0, goal_reward=1)
_CHANGING = {
    "algorithm": "dyna-q-plus",
    "options": {"planning_steps": 50},
    "alpha": 1,
    "gamma": 0.95,
    "epsilon": 0.1,
    "max_steps": 10_000,
}


@preset(algorithm="dyna-q", alpha=0.1, gamma=0.95, epsilon=0.1, episodes=50, max_steps=20_000)
def dyna_maze() -> MDP:
    """A small maze in which planning pays off.

    States: the cells of a 6×9 maze, from its left side.
    Actions: up, right, down, left.
    Rewards: 1 for reaching the goal.
    Ends: at the goal, in the top right corner.
    Source: Sutton and Barto, Example 8.1.
    """
    rows = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]
    return grid_model(Grid(rows), _RULES)


@preset(**_CHANGING, steps=3000)
def blocking_maze(change_at: Count = 1000) -> MDP:
    """The short way is walled up after 1,000 steps.

    States: the cells of a 6×9 grid with a wall across it. After `change_at` training steps the gap
        moves from its right end to its left.
    Actions: up, right, down, left.
    Rewards: 1 for reaching the goal.
    Ends: at the goal, in the top right corner.
    Source: Sutton and Barto, Example 8.2.
    """
    return _changing("########.", ".########", change_at)


@preset(**_CHANGING, steps=6000)
def shortcut_maze(change_at: Count = 3000) -> MDP:
    """A shortcut opens after 3,000 steps.

    States: the cells of a 6×9 grid with a wall across it, open at the left. After `change_at`
        training steps it opens at the right too.
    Actions: up, right, down, left.
    Rewards: 1 for reaching the goal.
    Ends: at the goal, in the top right corner.
    Source: Sutton and Barto, Example 8.3.
    """
    return _changing(".########", ".#######.", change_at)


def _changing(wall_before: str, wall_after: str, steps: int) -> MDP:
    # The agent may be standing in a gap when it closes, so every gap keeps its actions.
    wall_cells = enumerate(zip(wall_before, wall_after, strict=True), start=3 * 9)
    gaps = [state for state, before_and_after in wall_cells if "." in before_and_after]

    def maze(wall: str) -> MDP:
        rows = ["........G", "." * 9, "." * 9, wall, "." * 9, "...S....."]
        return grid_model(Grid(rows), replace(_RULES, stranded=gaps))

    return replace(maze(wall_after), earlier=Earlier(steps, maze(wall_before)))
