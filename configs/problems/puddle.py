"""A world with continuous states, which rlcli compiles into its loop."""

import math
from typing import NamedTuple


class Puddle(NamedTuple):
    """Cross a unit square to its far corner. A step costs 1, and more in the puddle."""

    noise: float = 0.01  # Fields are options.
    radius: float = 0.3

    actions = ("left", "right", "down", "up")
    bounds = {"x": (0, 1), "y": (0, 1)}  # noqa: RUF012

    def reset(self, rng):
        return 0.2 * rng.uniform(), 0.2 * rng.uniform()

    def step(self, state, action, rng):
        x = state[0] + (-0.05, 0.05, 0.0, 0.0)[action] + self.noise * rng.normal()
        y = state[1] + (0.0, 0.0, -0.05, 0.05)[action] + self.noise * rng.normal()
        x, y = min(max(x, 0.0), 1.0), min(max(y, 0.0), 1.0)
        depth = max(self.radius - math.hypot(x - 0.5, y - 0.5), 0.0)
        return (x, y), -1 - 100 * depth, x + y > 1.9

    def is_success(self, state):
        return True
