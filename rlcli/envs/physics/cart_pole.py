import math
from typing import NamedTuple

from rlcli.engine.continuous import State
from rlcli.engine.streams import Stream
from rlcli.jit import compiled

GRAVITY, PUSH, SECONDS = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_POLE = 0.1, 1.1, 0.5
TRACK, FALLEN = 2.4, math.radians(12)


@compiled
class CartPole(NamedTuple):
    """Push a cart left or right, to keep its pole up and itself on the track.

    The state is the cart's position and speed, and the pole's angle and spin. Each step pays 1.
    Barto, Sutton and Anderson (1983), without friction.
    """

    sutton_barto_reward: bool = False  # Pay 0 a step, and -1 for the fall.

    def reset(self, rng: Stream) -> State:
        return self.nudge(rng), self.nudge(rng), self.nudge(rng), self.nudge(rng)

    def nudge(self, rng: Stream) -> float:
        return 0.1 * rng.uniform() - 0.05

    def step(self, state: State, action: int, rng: Stream) -> tuple[State, float, bool]:
        position, speed, angle, spin = state
        sin, cos = math.sin(angle), math.cos(angle)
        lever = POLE_MASS * HALF_POLE / TOTAL_MASS
        thrust = (2 * action - 1) * (PUSH / TOTAL_MASS) + lever * spin * spin * sin
        ease = 1 / (4 / 3 * HALF_POLE - lever * cos * cos)  # It need not wait for the action.
        swing = (GRAVITY * sin - cos * thrust) * ease
        surge = thrust - lever * swing * cos

        position, speed = position + SECONDS * speed, speed + SECONDS * surge
        angle, spin = angle + SECONDS * spin, spin + SECONDS * swing
        is_over = abs(position) > TRACK or abs(angle) > FALLEN
        reward = (-1.0 if is_over else 0.0) if self.sutton_barto_reward else 1.0
        return (position, speed, angle, spin), reward, is_over

    def is_success(self, state: State) -> bool:
        return False
