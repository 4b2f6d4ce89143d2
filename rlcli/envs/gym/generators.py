"""Finding and seeding the generators that an environment holds."""

import random
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.seeding import np_random

from rlcli.envs.gym.global_random import is_unseeded, seed_globals
from rlcli.envs.gym.wrappers import innermost, layers

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random, gymnasium.Space)
_LIBRARIES = {"gymnasium", "numpy", *sys.stdlib_module_names} - {"__main__"}


def seed_shared(maker: Any, seed: int) -> None:
    """Seed what lives in the module of a class or function, and so outlasts an environment."""
    _seed_each(_shared(maker), seed)


def seed_environment(env: Any, seed: int, own_too: bool = False) -> None:
    """Seed every source of chance, as far as `reset(seed=seed)` may leave one out.

    Only with `own_too` does that include a generator to which the environment gave a seed itself.
    """
    seed_globals(seed)
    shared = _shared_by(env)
    own = [
        each
        for each in _own(env)
        if own_too or isinstance(each, gymnasium.Space) or is_unseeded(each)
    ]
    _seed_each([*shared, *own], seed)
    if isinstance(inner := innermost(env), gymnasium.Env):
        inner.np_random, inner._np_random_seed = np_random(seed)


def _own(env: Any) -> Iterator[Any]:
    """Those that it holds, and those of the objects that it holds, such as a deck or a demand."""
    for layer in (*layers(env), innermost(env)):
        for value in _attributes(layer):
            if isinstance(value, _GENERATORS):
                yield value
            elif _is_users(type(value)):
                yield from (each for each in _attributes(value) if isinstance(each, _GENERATORS))


def _shared_by(env: Any) -> list[Any]:
    classes = (cls for layer in (*layers(env), innermost(env)) for cls in type(layer).__mro__)
    return [generator for cls in classes for generator in _shared(cls)]


def _shared(maker: Any) -> list[Any]:
    """The generators among the globals of its module, and on that module's classes."""
    if not _is_users(maker):
        return []
    in_module = _attributes(sys.modules.get(maker.__module__))
    classes = [each for each in in_module if isinstance(each, type) and _is_users(each)]
    values = [*in_module, *(value for cls in classes for value in _attributes(cls))]
    return [value for value in values if isinstance(value, _GENERATORS)]


def _is_users(definition: Any) -> bool:
    return str(getattr(definition, "__module__", "builtins")).partition(".")[0] not in _LIBRARIES


def _attributes(holder: Any) -> list[Any]:
    return list(getattr(holder, "__dict__", {}).values())


def _seed_each(generators: Iterable[Any], seed: int) -> None:
    """In place, since others may hold them too, and each to a stream of its own."""
    seeds = random.Random(f"generators {seed}")
    for generator in {id(each): each for each in generators}.values():
        if isinstance(generator, np.random.Generator):
            bits = generator.bit_generator
            bits.state = type(bits)(seeds.getrandbits(31)).state
        else:
            generator.seed(seeds.getrandbits(31))
