"""Eligibility traces, kept as a short list so that a step's cost does not grow with the table."""

from typing import Literal, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from rlcli.agents.parts.tile_traces import NEGLIGIBLE, TileTraces
from rlcli.engine.agent import Setup, Step
from rlcli.engine.table import QTable
from rlcli.engine.tiles import TileValues
from rlcli.jit import Record, compiled, record, record_type

TraceKind = Literal["replacing", "accumulating"]

_TRACE = record_type(weight=float, state=np.uint32, action=np.uint32)


@compiled
class Traces(NamedTuple):
    q: QTable
    decay: float
    accumulate: bool
    traces: NDArray[np.void]
    live: Record

    @classmethod
    def new(cls, setup: Setup, lambda_: float, kind: TraceKind) -> Self:
        if isinstance(q := cast(object, setup.q), TileValues):
            return cast(Self, TileTraces.new(q, setup.gamma * lambda_, kind == "accumulating"))
        traces = setup.buffer(min(setup.q.cells.size, setup.max_steps), _TRACE)
        live = record(record_type(count=int))
        return cls(setup.q, setup.gamma * lambda_, kind == "accumulating", traces, live)

    def update(self, step: Step, target: float) -> None:
        """Move each eligible pair by α × TD error × its trace, then let the traces fade."""
        q = self.q
        error = target - q.get(step.state, step.action)
        q.update(step.state, step.action, target)
        weight, kept = 1.0, 0
        for position in range(self.live.count):
            trace = self.traces[position]
            state, action, earlier = trace.state, trace.action, trace.weight
            revisited = state == step.state and action == step.action
            if self.accumulate or not revisited:
                change = q.alpha.peek(state, action, 0) * error * earlier
                q.set(state, action, q.get(state, action) + change)
            if revisited:
                weight += earlier * self.accumulate
            else:
                kept = self.keep(kept, state, action, earlier)
        self.live.count = 0 if step.last else self.keep(kept, step.state, step.action, weight)

    def keep(self, position: int, state: int, action: int, weight: float) -> int:
        trace = self.traces[position]
        trace.state, trace.action, trace.weight = state, action, weight * self.decay
        return position + int(trace.weight > NEGLIGIBLE)

    def clear(self) -> None:
        self.live.count = 0
