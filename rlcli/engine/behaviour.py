"""Off-policy prediction: one policy acts, and the agent learns the values of another."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.streams import Stream
from rlcli.jit import Record, compiled, frozen, index, record, record_type


@compiled
class BehavingWorld(NamedTuple):
    """The behaviour chooses in the agent's place, and notes how likely the target was to agree."""

    world: Any
    so_far: NDArray[np.float64]  # [row, action]: the behaviour's chances, summed up to each action
    ratios: NDArray[np.float64]  # [row, action]
    importance: Record
    now: Record
    choices: Stream
    rng: Stream

    @classmethod
    def new(
        cls,
        world: Any,
        target: NDArray[np.float64],
        behaviour: NDArray[np.float64],
        importance: Record,
        choices: Stream,
    ) -> "BehavingWorld":
        so_far = behaviour.cumsum(axis=1)
        ratios = np.divide(target, behaviour, out=np.zeros(target.shape), where=behaviour > 0)
        tables = frozen(so_far / so_far[:, -1:]), frozen(ratios)
        now = record(record_type(seen=np.uint32))
        return cls(world, *tables, importance, now, choices, world.rng)

    def reset(self) -> Record:
        outcome = self.world.reset()
        self.now.seen = outcome.seen
        return outcome

    def step(self, state: int, action: int) -> Record:
        draw, taken = self.choices.uniform(), 0
        while self.so_far[self.now.seen, taken] <= draw:
            taken += 1
        self.importance.ratio = self.ratios[self.now.seen, taken]
        outcome = self.world.step(state, index(taken))
        self.now.seen = outcome.seen
        return outcome
