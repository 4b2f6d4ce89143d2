"""Make sure that Ctrl-C ends a command, and soon.

Left to itself, Python does not see the signal until native code returns, drops a KeyboardInterrupt
that lands in a destructor, and lets a library that is being imported turn it into another error.
"""

import _thread
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread, Timer
from typing import Any

_PATIENCE = 0.5  # seconds for the main thread to notice the signal


@contextmanager
def handled(give_up: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C raises KeyboardInterrupt, or calls `give_up` if the main thread cannot be reached."""
    raised = Event()

    def on_signal(*_: object) -> None:
        raised.set()
        raise KeyboardInterrupt

    def on_dropped(dropped: Any) -> None:
        if dropped.exc_type is KeyboardInterrupt:
            Timer(0.01, _thread.interrupt_main).start()
        else:
            usual_hook(dropped)

    usual_handler = signal.signal(signal.SIGINT, on_signal)
    usual_hook, sys.unraisablehook = sys.unraisablehook, on_dropped
    try:
        with _watched(raised, give_up):
            yield
    except Exception as error:
        if not raised.is_set():
            raise
        stop = KeyboardInterrupt()
        stop.__notes__ = getattr(error, "__notes__", [])
        raise stop from None
    finally:
        signal.signal(signal.SIGINT, usual_handler)
        sys.unraisablehook = usual_hook


@contextmanager
def _watched(raised: Event, give_up: Callable[[], None]) -> Iterator[None]:
    """Python writes each signal's number to the wake-up socket at once, whatever is running."""
    receiver, sender = socket.socketpair()

    def watch() -> None:
        with receiver:
            while numbers := receiver.recv(64):
                if signal.SIGINT in numbers and not raised.wait(_PATIENCE):
                    give_up()

    with sender:
        sender.setblocking(False)
        usual = signal.set_wakeup_fd(sender.fileno())
        try:
            Thread(target=watch, daemon=True).start()
            yield
        finally:
            signal.set_wakeup_fd(usual)
