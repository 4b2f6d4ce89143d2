"""A world that is stepped in Python, for environments that have no model."""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.streams import Stream
from rlcli.engine.worlds import OUTCOME
from rlcli.jit import Record, compiled, frozen

_FIELDS = ["seen", "reward", "signal", "terminated", "truncated", "success", "failure"]
Result = tuple[int, float, float, bool, bool, bool, bool]  # those fields of an OUTCOME
Restrict = Callable[[int, Any], None]  # It is told of each row's mask, when that first comes up.

_RESET = -1
_BAD_MASK = "an action_mask must allow some action, and be the same whenever a state comes up"


class Simulator(Protocol):
    @property
    def state(self) -> int:
        """The latest state, without any history or steps left."""

    @property
    def observed(self) -> NDArray[np.float64]:
        """The numbers of the latest observation."""

    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """The legal actions in the latest state, where the environment limits them."""

    def reset(self) -> int: ...
    def step(self, action: int) -> Result: ...


@compiled
class LiveWorld(NamedTuple):
    """Calls back through a C function pointer, which costs a fifth of Numba's `objmode`."""

    call: Callable[[int], None]
    outcome: NDArray[np.void]
    observed: NDArray[np.float64]
    rng: Stream

    def reset(self) -> Record:
        self.call(_RESET)
        return self.outcome[0]

    def step(self, state: int, action: int) -> Record:
        self.call(int(action))
        return self.outcome[0]


class Bridge:
    """The Python side of a LiveWorld. An exception cannot cross compiled code, so it waits here."""

    def __init__(self, stop: NDArray[np.uint8], numbers: int = 0) -> None:
        """With some `numbers`, the world also shows what was observed, for tile coding."""
        self.error: BaseException | None = None
        self._stop = stop
        self._masks: dict[int, bytes] = {}
        outcome = np.zeros(1, OUTCOME)
        self._outcome = outcome[["state", *_FIELDS]]
        self._observed = np.zeros(numbers)
        callback = ctypes.CFUNCTYPE(None, ctypes.c_int64)(self._call)
        self.world = LiveWorld(callback, frozen(outcome), frozen(self._observed), Stream.new())

    def connect(self, simulator: Simulator, restrict: Restrict) -> None:
        self._simulator, self._restrict = simulator, restrict
        self._masks = {}

    def _call(self, action: int) -> None:
        if self.error:
            return
        try:
            if action == _RESET:
                result = self._simulator.reset(), 0.0, 0.0, False, False, False, False
            else:
                result = self._simulator.step(action)
            state, mask = result[0], self._simulator.mask
            self._outcome[0] = (self._simulator.state, *result)
            if self._observed.size:
                self._observed[:] = self._simulator.observed
            if mask is not None and self._masks.get(state) != mask.tobytes():
                if state in self._masks or not mask.any():
                    raise ValueError(_BAD_MASK)
                self._masks[state] = mask.tobytes()
                self._restrict(state, mask)
        except BaseException as error:
            self.error = error
            self._stop[0] = 1
