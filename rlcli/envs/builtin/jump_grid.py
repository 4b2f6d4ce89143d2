from dataclasses import replace

import numpy as np

from rlcli.envs.files.maps import grid_map
from rlcli.envs.presets import fading, preset
from rlcli.mdp.model import MDP


@preset(alpha=0.5, gamma=0.9, epsilon=fading(1, 0.1), episodes=500, max_steps=100)
def jump_grid() -> MDP:
    """An endless 5×5 grid with two cells that pay and jump.

    States: the 25 cells. Any may be the start.
    Actions: up, right, down, left. Any action in (0, 1) lands on (4, 1), and in (0, 3) on (2, 3).
    Rewards: 10 for the jump from (0, 1), 5 for that from (0, 3), and -1 for bumping the edge.
    Ends: never.
    Source: Sutton and Barto, Example 3.5.
    """
    mdp = grid_map(["SSSSS"] * 5)
    source = mdp.sources()
    jumps = [source == 1, source == 3]
    reward = np.select([*jumps, mdp.next_state == source], [10.0, 5.0, -1.0], 0.0)
    target = np.select(jumps, [21, 13], mdp.next_state).astype(np.int32)
    return replace(mdp, reward=reward, next_state=target)
