"""A Gymnasium environment to copy from. Use it with `--env corridor.py:Corridor`."""

import gymnasium
from gymnasium.spaces import Discrete

LEFT, RIGHT = 0, 1


class Corridor(gymnasium.Env):
    """Walk to the right-hand end. A step costs 1, and now and then goes nowhere."""

    def __init__(self, length=6, stumble=0.1):
        self.length = length
        self.stumble = stumble
        self.observation_space = Discrete(length)
        self.action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)  # Seeds self.np_random, so that a run can be repeated.
        self.position = 0
        return self.position, {}

    def step(self, action):
        if self.np_random.random() >= self.stumble:
            move = 1 if action == RIGHT else -1
            self.position = max(0, self.position + move)
        arrived = self.position == self.length - 1
        return self.position, -1, arrived, False, {"is_success": arrived}
