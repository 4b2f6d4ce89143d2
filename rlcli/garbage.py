"""Python's garbage collector, which slows work that makes many objects and keeps them all."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting_seldom() -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 100_000))
    try:
        yield
    finally:
        gc.set_threshold(*usual)
