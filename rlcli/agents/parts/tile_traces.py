"""Eligibility traces under tile coding: one for each weight, not for each state."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.agent import Step
from rlcli.engine.tiles import TileValues
from rlcli.jit import Record, compiled, record, record_type

NEGLIGIBLE = 1e-6
_WEIGHT = record_type(tile=np.uint32, action=np.uint32)


@compiled
class TileTraces(NamedTuple):
    q: TileValues
    decay: float
    accumulate: bool
    traces: NDArray[np.float64]  # [tile, action]
    eligible: NDArray[np.void]  # the weights whose trace is not 0
    live: Record

    @classmethod
    def new(cls, q: TileValues, decay: float, accumulate: bool) -> Self:
        traces, eligible = np.zeros(q.cells.shape), np.zeros(q.cells.size, _WEIGHT)
        return cls(q, decay, accumulate, traces, eligible, record(record_type(count=int)))

    def update(self, step: Step, target: float) -> None:
        """Move each eligible weight by its share of α × TD error × its trace, then fade them."""
        q, traces, action = self.q, self.traces, step.action
        tiles, _ = q.tiles_of(step.state)
        error = target - q.get(step.state, action)
        q.update(step.state, action, target)  # This is the trace of 1 that the step itself lays.
        if not self.accumulate:
            for tile in tiles:
                traces[tile, action] = 0.0
        change, kept = q.tally.alpha * error / len(tiles), 0
        for position in range(self.live.count):
            weight = self.eligible[position]
            trace = traces[weight.tile, weight.action]
            q.cells[weight.tile, weight.action] += change * trace
            traces[weight.tile, weight.action] = 0.0
            kept = self.keep(kept, weight.tile, weight.action, trace)
        for tile in tiles:
            if traces[tile, action]:
                traces[tile, action] += self.decay
            else:
                kept = self.keep(kept, tile, action, 1.0)
        self.live.count = kept
        if step.last:
            self.clear()

    def keep(self, position: int, tile: int, action: int, trace: float) -> int:
        if trace * self.decay <= NEGLIGIBLE:
            return position
        self.traces[tile, action] = trace * self.decay
        self.eligible[position].tile, self.eligible[position].action = tile, action
        return position + 1

    def clear(self) -> None:
        for position in range(self.live.count):
            self.traces[self.eligible[position].tile, self.eligible[position].action] = 0.0
        self.live.count = 0
