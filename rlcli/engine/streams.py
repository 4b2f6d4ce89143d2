"""Random streams: one for each seed and purpose, so that a seed's results depend on it alone."""

import math
from typing import NamedTuple

import numpy as np

from rlcli.engine.ziggurat import HEIGHTS, LAYERS, TAIL, WIDTHS
from rlcli.jit import Record, index, inline, plain, record, record_type, unchecked

WORLD, EXPLORATION, PLANNING, EVALUATION = range(4)
INSTANCE = 64  # and up: one for each array that a drawn problem asks for

_AT_ONCE = 128
_STATE = record_type(counter=np.uint64, seed=int, left=np.uint32, ready=(float, (_AT_ONCE,)))
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@inline
def _scramble(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def _refill(state: Record) -> None:
    """Numbers are quicker to make many at a time. They are used from the back."""
    counter = state.counter = state.counter + np.uint64(_AT_ONCE) * _STRIDE
    for place in range(_AT_ONCE):
        state.ready[index(place)] = np.int64(_scramble(counter) >> np.uint64(11)) * 2.0**-53
        counter -= _STRIDE
    state.left = _AT_ONCE


@unchecked
class Stream(NamedTuple):
    """SplitMix64. A NumPy Generator would make the whole loop ten times slower."""

    state: Record

    @classmethod
    def new(cls) -> "Stream":
        return cls(record(_STATE))

    def seed(self, seed: int, purpose: int) -> None:
        self.state.seed = seed
        self.state.counter = _scramble(_scramble(np.uint64(seed) + _STRIDE) + np.uint64(purpose))
        self.state.left = 0

    def uniform(self) -> float:
        """A number in [0, 1)."""
        if self.state.left == 0:
            _refill(self.state)
        self.state.left -= 1
        return float(self.state.ready[self.state.left])

    def below(self, count: int) -> int:
        """One of 0, 1, ..., count - 1."""
        if count < 1:
            raise ValueError("rng.below needs a count of 1 or more")
        return plain(self.uniform() * count)

    def below_and_rest(self, count: int) -> tuple[int, int]:
        """As `below`, with the next 32 bits of the draw. Whole numbers make it ready sooner."""
        bits, count = plain(self.uniform() * 2.0**53), plain(count)
        product = (bits >> 21) * count + ((bits & (2**21 - 1)) * count >> 21)
        return product >> 32, index(product & 0xFFFF_FFFF)

    def normal(self) -> float:
        """A point in a layer of the ziggurat. All but one in 70 lie wholly under the curve."""
        while True:
            spot = self.uniform() * LAYERS
            layer = index(int(spot))
            x = (2 * (spot - layer) - 1) * float(WIDTHS[layer])
            if abs(x) < WIDTHS[layer + 1]:
                return x
            if layer == 0:
                while True:
                    beyond = -math.log(1 - self.uniform()) / TAIL
                    if -2 * math.log(1 - self.uniform()) > beyond**2:
                        return math.copysign(TAIL + beyond, x)
            floor, ceiling = HEIGHTS[layer], HEIGHTS[layer + 1]
            if floor + self.uniform() * (ceiling - floor) < math.exp(-x * x / 2):
                return x

    def gamma(self, shape: float) -> float:
        """For a shape of 1 or more, by Marsaglia and Tsang's method (2000)."""
        if shape == 1:
            return -math.log(1.0 - self.uniform())
        d = shape - 1 / 3
        while True:
            x = self.normal()
            v, u = (1 + x / math.sqrt(9 * d)) ** 3, 1.0 - self.uniform()
            # The first test is enough nearly always, and needs no logarithm.
            if u < 1 - 0.0331 * x**4 or (
                v > 0 and math.log(u) < x * x / 2 + d * (1 - v + math.log(v))
            ):
                return d * v
