"""Long work in a notebook: a bar that needs no widgets, and a short word when it is stopped."""

import functools
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from rlcli.errors import HowToResume

_QUICK = 0.7  # seconds; work that ends sooner gets no bar
_BETWEEN_UPDATES = 0.25


def watched(verb: Callable[..., Any], counted: str) -> Callable[..., Any]:
    """The same function, with a bar unless it is given a `progress` of its own."""

    @functools.wraps(verb)
    def with_bar(*arguments: Any, **options: Any) -> Any:
        bar = _Bar(counted)
        try:
            return verb(*arguments, **{"progress": bar.update} | options)
        except BaseException as stop:
            if notes := getattr(stop, "__notes__", None):
                stop.__notes__ = list(map(_in_python, notes))
            if isinstance(stop, KeyboardInterrupt):  # Where it was at the time is of no interest.
                raise stop.with_traceback(None) from None
            raise
        finally:
            bar.clear()

    return with_bar


def _in_python(note: str) -> str:
    if not isinstance(note, HowToResume):
        return note
    return f"Finished seeds are kept. Go on with:\n  rlcli.resume({str(note.folder)!r})"


class _Bar:
    def __init__(self, counted: str) -> None:
        self._counted, self._due = counted, time.monotonic() + _QUICK
        self._output: Any = None

    def update(self, done: float, total: float) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _BETWEEN_UPDATES
        words = f"{int(done):,} of {total:,} {self._counted}"
        bar = f'<progress value="{done:.3f}" max="{total}"></progress> {words}'
        forms = {"text/html": bar, "text/plain": words}
        if self._output:
            self._output.update(forms, raw=True)
        else:
            self._output = import_module("IPython.display").display(
                forms, raw=True, display_id=True
            )

    def clear(self) -> None:
        if self._output:
            self._output.update({"text/html": "", "text/plain": ""}, raw=True)
