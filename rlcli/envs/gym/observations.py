"""Looking inside an environment's observations: their parts, their numbers and their names."""

import hashlib
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any

import numpy as np
from gymnasium import spaces

from rlcli.mdp.model import Floats
from rlcli.mdp.names import Label

_LONGEST_WRITTEN = 16  # numbers of an array, in a label


def space_of(env: Any) -> Any:
    """None for a class that declares no space of Gymnasium's."""
    space = getattr(env, "observation_space", None)
    return space if isinstance(space, spaces.Space) else None


def is_nested(space: Any) -> bool:
    return isinstance(space, spaces.Tuple | spaces.Dict)


def keys_of(space: Any) -> Any:
    """What picks each part out of a nested space, and out of its observations."""
    return list(space.keys()) if isinstance(space, spaces.Dict) else range(len(space))


def leaves(space: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The parts that hold no others, each with its name, such as `agent.cell`."""
    if not is_nested(space):
        yield name, space
        return
    for key in keys_of(space):
        part = f"{name}.{key}".lstrip(".") if isinstance(space, spaces.Dict) else f"{name}[{key}]"
        yield from leaves(space[key], part)


def numbers_in(space: Any, seen: Any) -> Floats:
    """An observation's numbers, in the order of its leaves."""
    if is_nested(space):
        return np.concatenate([numbers_in(space[key], seen[key]) for key in keys_of(space)])
    return np.ravel(seen)


def label(seen: Any) -> Label:
    """A name that equal observations share, in any process. A large array gives a checksum."""
    if isinstance(seen, np.ndarray) and seen.size > _LONGEST_WRITTEN:
        plain = seen.astype(str if seen.dtype.kind in "OUS" else float)
        return "#" + hashlib.blake2b(plain.tobytes(), digest_size=6).hexdigest()
    if isinstance(seen, np.ndarray | np.generic):
        return label(seen.tolist())
    if isinstance(seen, Mapping):
        return _listed(sorted(f"{key}={label(part)}" for key, part in seen.items()))
    if isinstance(seen, set | frozenset):
        return _listed(sorted(str(label(part)) for part in seen))
    if isinstance(seen, tuple | list):
        return _listed([str(label(part)) for part in seen])
    if isinstance(seen, int) or (isinstance(seen, float) and seen.is_integer()):
        return int(seen)
    if isinstance(seen, str | float | Enum | None):
        return str(seen)
    raise ValueError(f"it observed a {type(seen).__name__}, and not numbers or text")


def _listed(parts: list[str]) -> str:
    return f"({', '.join(parts)})"
