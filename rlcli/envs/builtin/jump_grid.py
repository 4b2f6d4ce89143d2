from dataclasses import replace

import numpy as np

from rlcli.envs.files.maps import grid_map
from rlcli.envs.problem import fading, preset
from rlcli.model.mdp import MDP


@preset(alpha=0.5, gamma=0.9, epsilon=fading(1, 0.1), episodes=500, max_steps=100)
def jump_grid() -> MDP:
    """An endless 5×5 grid with two cells that pay and jump.

    Any action in (0, 1) pays 10 and lands on (4, 1); in (0, 3) it pays 5 and lands on (2, 3).
    Bumping the edge costs 1.
    """
    mdp = grid_map(["SSSSS"] * 5)
    source = mdp.sources()
    jumps = [source == 1, source == 3]
    reward = np.select([*jumps, mdp.next_state == source], [10.0, 5.0, -1.0], 0.0)
    target = np.select(jumps, [21, 13], mdp.next_state).astype(np.int32)
    return replace(mdp, reward=reward, next_state=target)
