import math
from typing import NamedTuple

from rlcli.engine.continuous import State
from rlcli.engine.streams import Stream
from rlcli.jit import compiled

WALL, FLAG, END = -1.2, 0.5, 0.6
ENGINE, GRAVITY, TOP_SPEED = 0.001, 0.0025, 0.07


@compiled
class MountainCar(NamedTuple):
    """Drive left, coast or drive right, to rock a weak car up to the flag.

    The state is its position and speed. Each step pays -1.
    Sutton and Barto, example 10.1.
    """

    goal_velocity: float = 0.0  # the least speed at the flag

    def reset(self, rng: Stream) -> State:
        return 0.2 * rng.uniform() - 0.6, 0.0

    def step(self, state: State, action: int, rng: Stream) -> tuple[State, float, bool]:
        position, speed = state
        speed += ENGINE * (action - 1) - GRAVITY * math.cos(3 * position)
        speed = min(max(speed, -TOP_SPEED), TOP_SPEED)
        position = min(position + speed, END)
        if position <= WALL:
            position, speed = WALL, max(speed, 0.0)
        return (position, speed), -1.0, position >= FLAG and speed >= self.goal_velocity

    def is_success(self, state: State) -> bool:
        return True
