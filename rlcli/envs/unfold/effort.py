"""How much work unfolding may take. It is counted in lines of Python, never by the clock, so that
a problem unfolds on every machine or on none."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rlcli.envs.unfold.stops import Stop

BRIEF = 18_000_000  # lines: up to two seconds
THOROUGH = 30 * BRIEF

_ALL_COUNTED, _THEN_EVERY = 8, 101  # A Meter counts the first 8 calls, and then every 101st.


class Spent(Stop):
    """The allowance is used up, or is sure to be."""


class Effort:
    def __init__(self, allowance: int) -> None:
        self.allowance, self.spent = allowance, 0.0

    def spend(self, lines: float) -> None:
        self.spent += lines
        self.expect(0)

    def expect(self, lines: float) -> None:
        """Give up now if this much more work would not fit."""
        if self.spent + lines > self.allowance:
            raise Spent


class Meter:
    """What one kind of call costs. Counting lines is slow, so it is done for a sample of them."""

    def __init__(self) -> None:
        self.lines = 0.0
        self._calls = self._counted = 0

    def is_due(self) -> bool:
        self._calls += 1
        return self._calls <= _ALL_COUNTED or self._calls % _THEN_EVERY == 0

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Count the lines run inside. A call into a library's C code counts as several."""
        lines = 0

        def on_line(*_: Any) -> Any:
            nonlocal lines
            lines += 1
            return on_line

        def on_call(_: Any, event: str, function: Any) -> None:
            nonlocal lines
            if event == "c_call":
                owner = function.__module__ or type(function.__self__).__module__
                lines += 1 if owner == "builtins" else 8

        tracer, profiler, collects = sys.gettrace(), sys.getprofile(), gc.isenabled()
        gc.disable()  # It would run other objects' finalisers.
        sys.settrace(on_line)
        if profiler is None:  # cProfile's own cannot be put back.
            sys.setprofile(on_call)
        try:
            yield
        finally:
            sys.settrace(tracer)
            if profiler is None:
                sys.setprofile(None)
            if collects:
                gc.enable()
        self._counted += 1
        self.lines += (lines - self.lines) / min(self._counted, _ALL_COUNTED)
