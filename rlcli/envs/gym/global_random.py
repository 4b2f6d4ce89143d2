"""The sources of chance that `reset(seed=...)` does not seed: `random`, `np.random`, and the
operating system, which any generator that is given no seed asks for one."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any
from weakref import WeakSet

import numpy as np

# Each seed that we give NumPy in the system's place ends in these bits, for `is_unseeded` to find.
_MARK = 0x726C636C

_system = random.Random(0)
_unseeded: WeakSet[random.Random] = WeakSet()
_seed_python = random.Random.seed
_global: random.Random = random.seed.__self__  # type: ignore[attr-defined]


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    _system.seed(f"system {seed}")


@contextmanager
def borrowed_globals() -> Iterator[None]:
    """Start all three from one fixed state, and give the caller's back afterwards."""
    python, numpy, system = random.getstate(), np.random.get_state(), _system.getstate()
    _borrow(1)
    seed_globals(0)
    try:
        yield
    finally:
        _borrow(-1)
        random.setstate(python)
        np.random.set_state(numpy)
        _system.setstate(system)


def is_unseeded(generator: Any) -> bool:
    """Whether it was given no seed, while the globals were borrowed."""
    if isinstance(generator, random.Random):
        return generator in _unseeded
    entropy = getattr(generator._bit_generator.seed_seq, "entropy", None)
    return isinstance(entropy, int) and entropy % 2**32 == _MARK


def _bits_for_numpy(count: int) -> int:
    return _system.getrandbits(count - 32) << 32 | _MARK


def _seed_for_python(self: random.Random, a: Any = None, version: int = 2) -> None:
    if a is None:
        _unseeded.add(self)
    _seed_python(self, _system.getrandbits(128) if a is None else a, version)


# Where each library turns to the system, what it has there, and our stand-in.
_STAND_INS = [
    (owner, name, getattr(owner, name), ours)
    for owner, name, ours in (
        (np.random.bit_generator, "randbits", _bits_for_numpy),
        (random.Random, "seed", _seed_for_python),
        (random, "seed", _seed_for_python.__get__(_global)),
    )
]
_borrowers, _counting = 0, Lock()


def _borrow(change: int) -> None:
    """The stand-ins are in place for as long as any caller has borrowed the globals."""
    global _borrowers
    with _counting:
        _borrowers += change
        for owner, name, theirs, ours in _STAND_INS:
            setattr(owner, name, ours if _borrowers else theirs)
