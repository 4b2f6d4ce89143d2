"""Walks on small grids."""

from rlcli.envs.files.maps import Moves, grid_map
from rlcli.envs.problem import preset
from rlcli.errors import InputError
from rlcli.model.mdp import MDP
from rlcli.options import Flag, Number, Probability


@preset(alpha=0.1, gamma=0.9, epsilon=0.1, episodes=1000)
def gridworld(step_reward: Number = -1, goal_reward: Number = 0, slip: Probability = 0) -> MDP:
    """A 4×4 grid: walk from one corner to the other."""
    return grid_map(["S...", "....", "....", "...G"], step_reward, goal_reward, slip=slip)


@preset(alpha=0.5, gamma=0.95, epsilon=0.1, episodes=500, max_steps=200)
def cliff(slip: Probability = 0, is_slippery: Flag = False, cliff_reward: Number = -100) -> MDP:
    """The shortest way runs along a cliff. A fall costs 100.

    A fall leads back to the start without ending the episode. `is_slippery` is a slip of 2/3.
    """
    if slip and is_slippery:
        raise InputError("give slip or is_slippery, not both.")
    rows = ["." * 12] * 3 + ["S" + "C" * 10 + "G"]
    return grid_map(
        rows, goal_reward=-1, cliff_reward=cliff_reward, slip=2 / 3 if is_slippery else slip
    )


@preset(algorithm="sarsa", alpha=0.5, gamma=1, epsilon=0.1, steps=8000, max_steps=10_000)
def windy(moves: Moves = "four", stochastic_wind: Flag = False) -> MDP:
    """Cross a grid while a wind pushes you upwards."""
    rows = ["." * 10] * 3 + ["S......G.."] + ["." * 10] * 3
    wind = [0, 0, 0, 1, 1, 1, 2, 2, 1, 0]
    return grid_map(rows, goal_reward=-1, wind=wind, stochastic_wind=stochastic_wind, moves=moves)


@preset(alpha=0.5, gamma=1, epsilon=0.1, episodes=500, max_steps=1000)
def corner_grid() -> MDP:
    """A 4×4 grid with exits in two corners; any start."""
    return grid_map(["GSSS", "SSSS", "SSSS", "SSSG"], goal_reward=-1)
