"""Many environments draw from `random` or `np.random`, which `reset(seed=...)` does not seed."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def borrowed_globals() -> Iterator[None]:
    """Start both generators from one fixed state, and give the caller's back afterwards."""
    python, numpy = random.getstate(), np.random.get_state()
    seed_globals(0)
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
