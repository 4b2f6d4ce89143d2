"""Walks on small grids."""

from rlcli.envs.files.maps import Moves, grid_map
from rlcli.envs.presets import preset
from rlcli.errors import InputError
from rlcli.mdp.model import MDP
from rlcli.options import Flag, Number, Probability


@preset(alpha=0.1, gamma=0.9, epsilon=0.1, episodes=1000)
def gridworld(step_reward: Number = -1, goal_reward: Number = 0, slip: Probability = 0) -> MDP:
    """A 4×4 grid: walk from one corner to the other.

    States: the 16 cells, from the top left.
    Actions: up, right, down, left. With chance `slip` a move goes to one side instead.
    Rewards: `goal_reward` for the step into the goal, and `step_reward` for any other.
    Ends: at the goal, in the bottom right corner.
    Source: rlcli's own.
    """
    return grid_map(["S...", "....", "....", "...G"], step_reward, goal_reward, slip=slip)


@preset(alpha=0.5, gamma=0.95, epsilon=0.1, episodes=500, max_steps=200)
def cliff(slip: Probability = 0, is_slippery: Flag = False, cliff_reward: Number = -100) -> MDP:
    """The shortest way runs along a cliff. A fall costs 100.

    States: the cells of a 4×12 grid, from the bottom left.
    Actions: up, right, down, left. With chance `slip` a move goes to one side instead.
        `is_slippery` is a slip of 2/3.
    Rewards: -1 a step, but `cliff_reward` for a fall, which leads back to the start.
    Ends: at the goal, in the bottom right corner. A fall is no end.
    Source: Sutton and Barto, Example 6.6, and Gymnasium's CliffWalking-v1.
    """
    if slip and is_slippery:
        raise InputError("give slip or is_slippery, not both.")
    rows = ["." * 12] * 3 + ["S" + "C" * 10 + "G"]
    return grid_map(
        rows, goal_reward=-1, cliff_reward=cliff_reward, slip=2 / 3 if is_slippery else slip
    )


@preset(algorithm="sarsa", alpha=0.5, gamma=1, epsilon=0.1, steps=8000, max_steps=10_000)
def windy(moves: Moves = "four", stochastic_wind: Flag = False) -> MDP:
    """Cross a grid while a wind pushes you upwards.

    States: the cells of a 7×10 grid, from the middle of its left side.
    Actions: up, right, down, left. `moves` can add more. The wind of the column being left is
        added; a stochastic wind varies by 1 either way.
    Rewards: -1 a step.
    Ends: on landing on the goal, at (3, 7).
    Source: Sutton and Barto, Example 6.5 and Exercises 6.9 and 6.10.
    """
    rows = ["." * 10] * 3 + ["S......G.."] + ["." * 10] * 3
    wind = [0, 0, 0, 1, 1, 1, 2, 2, 1, 0]
    return grid_map(rows, goal_reward=-1, wind=wind, stochastic_wind=stochastic_wind, moves=moves)


@preset(alpha=0.5, gamma=1, epsilon=0.1, episodes=500, max_steps=1000)
def corner_grid() -> MDP:
    """A 4×4 grid with exits in two corners; any start.

    States: the 16 cells. Any but the exits may be the start.
    Actions: up, right, down, left.
    Rewards: -1 a step.
    Ends: in the top left or bottom right corner.
    Source: Sutton and Barto, Example 4.1.
    """
    return grid_map(["GSSS", "SSSS", "SSSS", "SSSG"], goal_reward=-1)
