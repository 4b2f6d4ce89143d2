import math
from typing import NamedTuple

from rlcli.engine.continuous import State
from rlcli.engine.streams import Stream
from rlcli.jit import compiled, inline

GRAVITY, SECONDS = 9.8, 0.2
TOP_SPINS = 4 * math.pi, 9 * math.pi


@compiled
class Acrobot(NamedTuple):
    """Two hanging links. Turn the joint between them, to swing the tip one link above the pivot.

    The state is the two angles and their spins. Each step but the last pays -1. A link has a
    length, mass and moment of inertia of 1. Sutton (1996).
    """

    def reset(self, rng: Stream) -> State:
        return self.nudge(rng), self.nudge(rng), self.nudge(rng), self.nudge(rng)

    def nudge(self, rng: Stream) -> float:
        return 0.2 * rng.uniform() - 0.1

    def step(self, state: State, action: int, rng: Stream) -> tuple[State, float, bool]:
        upper, lower, upper_spin, lower_spin = _runge_kutta(state, action - 1.0)
        upper_spin = min(max(upper_spin, -TOP_SPINS[0]), TOP_SPINS[0])
        lower_spin = min(max(lower_spin, -TOP_SPINS[1]), TOP_SPINS[1])
        state = upper, lower, upper_spin, lower_spin
        upper_cos, upper_sin, lower_cos, lower_sin, _, _ = self.observe(state)
        is_up = upper_sin * lower_sin - upper_cos * (1 + lower_cos) > 1  # the height of the tip
        return state, 0.0 if is_up else -1.0, is_up

    def observe(self, state: State) -> State:
        upper, lower, upper_spin, lower_spin = state
        cos, sin = math.cos, math.sin
        return cos(upper), sin(upper), cos(lower), sin(lower), upper_spin, lower_spin

    def is_success(self, state: State) -> bool:
        return True


@inline
def _runge_kutta(state: State, torque: float) -> State:
    first = _rates(state, torque)
    second = _rates(_moved(state, first, SECONDS / 2), torque)
    third = _rates(_moved(state, second, SECONDS / 2), torque)
    fourth = _rates(_moved(state, third, SECONDS), torque)
    state = _moved(_moved(state, first, SECONDS / 6), second, SECONDS / 3)
    return _moved(_moved(state, third, SECONDS / 3), fourth, SECONDS / 6)


@inline
def _moved(state: State, rates: State, time: float) -> State:
    a, b, c, d = state
    return a + time * rates[0], b + time * rates[1], c + time * rates[2], d + time * rates[3]


@inline
def _rates(state: State, torque: float) -> State:
    """Lagrange's two equations, solved for the two accelerations."""
    upper, lower, upper_spin, lower_spin = state
    sin, cos = math.sin(lower), math.cos(lower)
    upper_sin, upper_cos = math.sin(upper), math.cos(upper)
    upper_inertia, coupling, lower_inertia = 3.5 + cos, 1.25 + cos / 2, 1.25
    weight = GRAVITY / 2 * (upper_sin * cos + upper_cos * sin)
    whirl = sin * lower_spin * (lower_spin / 2 + upper_spin)
    on_upper = whirl - 1.5 * GRAVITY * upper_sin - weight
    on_lower = torque - sin * upper_spin * upper_spin / 2 - weight
    determinant = upper_inertia * lower_inertia - coupling * coupling
    return (
        upper_spin,
        lower_spin,
        (lower_inertia * on_upper - coupling * on_lower) / determinant,
        (upper_inertia * on_lower - coupling * on_upper) / determinant,
    )
