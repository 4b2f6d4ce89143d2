"""How long a seed trains, and the moments at which its progress is written down."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

UNLIMITED = 2**62
CHECKPOINTS = 16
MOST_POINTS = 100


class Budget(NamedTuple):
    """A seed trains until it has used up its episodes or its steps."""

    max_steps: int
    episodes: int = UNLIMITED
    steps: int = UNLIMITED

    @property
    def in_steps(self) -> bool:
        return self.episodes == UNLIMITED

    @property
    def total(self) -> int:
        return self.steps if self.in_steps else self.episodes

    @property
    def most_steps(self) -> int:
        return min(self.steps, self.episodes * self.max_steps)


class Clock(NamedTuple):
    """The time axis of a run's curves."""

    unit: Literal["episode", "step"]
    total: int
    stride: int  # between two points of a curve

    @classmethod
    def of(cls, budget: Budget, continuing: bool = False) -> "Clock":
        """On a `continuing` task, a few long episodes are a known number of steps."""
        by_step = budget.in_steps or (continuing and budget.episodes < MOST_POINTS)
        total = budget.most_steps if by_step else budget.episodes
        round_numbers = (digit * 10**power for power in range(19) for digit in (1, 2, 5))
        stride = next(each for each in round_numbers if each * MOST_POINTS >= total)
        return cls("step" if by_step else "episode", total, stride)

    @property
    def points(self) -> NDArray[np.int64]:
        """Where each stretch of training ends."""
        return np.append(np.arange(self.stride, self.total, self.stride), self.total)

    @property
    def checkpoints(self) -> NDArray[np.int64]:
        """Closer together early on, when the policy changes fastest."""
        squares = np.arange(1, CHECKPOINTS + 1) ** 2
        return -(-self.total * squares // CHECKPOINTS**2)
