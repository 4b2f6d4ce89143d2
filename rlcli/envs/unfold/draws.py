"""Stand-ins for the generators of NumPy and Python, whose every draw is a choice among branches."""

import math
import operator
import random
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NoReturn

import numpy as np

from rlcli.envs.unfold.branches import NEGLIGIBLE, Branches
from rlcli.envs.unfold.stops import NoTable, at_line
from rlcli.envs.unfold.uniform import Uniform

_MOST_AT_ONCE = 32  # numbers in one draw
_LARGEST_COUNT = 10_000  # for a binomial's trials and a Poisson's mean
_SCALARS = {int, float, np.int64, np.float64}

Seed = Callable[..., None]


class _NumPyDraws:
    """What `Generator` and `RandomState` have in common."""

    def __init__(self, branches: Branches, seed: Seed) -> None:
        self._branches, self.seed = branches, seed

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(_refuse, name)

    def random(self, size: Any = None) -> Any:
        return self.uniform(size=size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return _each(lambda a, b: Uniform(self._branches) * (b - a) + a, size, object, low, high)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return _each(lambda *given: self._branches.pick(_binomial(*given)), size, int, n, p)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return _each(lambda mean: self._branches.pick(_poisson(mean)), size, int, lam)

    def geometric(self, p: Any, size: Any = None) -> Any:
        return _each(lambda chance: self._branches.pick(_geometric(chance)), size, int, p)

    def multinomial(self, n: int, pvals: Any) -> Any:
        counts: list[int] = []
        left = 1.0
        for chance in np.asarray(pvals, float)[:-1].tolist():
            counts.append(self.binomial(n - sum(counts), min(1, chance / left) if chance else 0))
            left = max(left - chance, NEGLIGIBLE)
        return np.array([*counts, n - sum(counts)])

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        items = np.asarray(a)
        count = len(items) if items.ndim else operator.index(a)
        weights = None if p is None else _weights(p, count)
        if count < 1:
            raise ValueError("there is nothing to choose from")
        left = list(range(count)) if not replace else []

        def place() -> int:
            if weights is None:
                below = self._branches.below
                return below(count) if replace else left.pop(below(len(left)))
            total = sum(weights)
            taken = self._branches.pick([weight / total for weight in weights])
            if not replace:
                weights[taken] = 0
            return taken

        places = _each(place, size, int)
        return items[places] if items.ndim else places

    def permutation(self, x: Any) -> Any:
        items = np.asarray(x) if np.ndim(x) else np.arange(x)
        return self.choice(items, len(items), replace=False) if len(items) else items

    def shuffle(self, x: Any) -> None:
        order = self.permutation(len(x))
        x[:] = x[order] if isinstance(x, np.ndarray) else [x[place] for place in order]

    def _whole(self, low: Any, high: Any, size: Any, dtype: Any, endpoint: bool = False) -> Any:
        def draw(low: Any, high: Any) -> int:
            if (count := int(high) + endpoint - int(low)) < 1:
                raise ValueError("low >= high")
            return int(low) + self._branches.below(count)

        drawn = _each(draw, size, dtype, *((0, low) if high is None else (low, high)))
        return np.dtype(dtype).type(drawn) if type(drawn) is int and dtype is not int else drawn


class GeneratorDraws(_NumPyDraws):
    __class__ = np.random.Generator  # type: ignore[assignment]

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> Any:
        return self._whole(low, high, size, dtype, endpoint)


class RandomStateDraws(_NumPyDraws):
    __class__ = np.random.RandomState  # type: ignore[assignment]

    random_sample = ranf = sample = _NumPyDraws.random

    def rand(self, *shape: int) -> Any:
        return self.random(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self._whole(low, high, size, dtype)


class PythonDraws(random.Random):
    """Python builds `choice`, `randint`, `shuffle` and the rest on `random` and `_randbelow`."""

    def __init__(self, branches: Branches, seed: Seed) -> None:
        self._branches = branches
        vars(self)["seed"] = seed
        for name in dir(self):
            if name.endswith(("variate", "state", "gauss", "triangular", "randbytes")):
                vars(self)[name] = partial(_refuse, name)
        vars(self)["binomialvariate"] = lambda n=1, p=0.5: branches.pick(_binomial(n, p))

    def random(self) -> Any:
        return Uniform(self._branches)

    def _randbelow(self, count: int) -> int:
        return self._branches.below(count)

    def getrandbits(self, k: int, /) -> int:
        return self._branches.below(2**k)


def _refuse(name: str, *_: object, **__: object) -> NoReturn:
    raise NoTable(f"it draws from {name}(){at_line()}, whose outcomes cannot be listed")


def _each(draw: Callable[..., Any], size: Any, dtype: Any, *parameters: Any) -> Any:
    """One draw, or an array of them, as NumPy broadcasts its parameters."""
    if size is None and _SCALARS.issuperset(map(type, parameters)):
        return draw(*(each.item() if isinstance(each, np.generic) else each for each in parameters))
    shape = np.broadcast_shapes(*map(np.shape, parameters), () if size is None else size)
    if (count := math.prod(shape)) > _MOST_AT_ONCE:
        raise NoTable(f"it draws {count:,} numbers at once{at_line()}")
    columns = [np.broadcast_to(each, shape).ravel().tolist() for each in parameters]
    drawn = [draw(*(column[place] for column in columns)) for place in range(count)]
    return np.array(drawn, dtype).reshape(shape).copy() if shape or size is not None else drawn[0]


def _weights(p: Any, count: int) -> list[float]:
    weights: list[float] = np.asarray(p, float).tolist()
    if len(weights) != count or min(weights) < 0 or not abs(sum(weights) - 1) < 1e-6:
        raise ValueError("p must hold a probability for each item, and sum to 1")
    return weights


def _check(is_valid: bool, size: float, name: str) -> None:
    if not is_valid:
        raise ValueError(f"{name}() cannot take these parameters")
    if size > _LARGEST_COUNT:
        raise NoTable(f"its {name}() has too many outcomes to list{at_line()}")


def _without_tails(logarithms: list[float]) -> list[float]:
    return [chance if chance > NEGLIGIBLE else 0 for chance in map(math.exp, logarithms)]


@lru_cache(1024)
def _binomial(n: int, p: float) -> list[float]:
    _check(n >= 0 and n == int(n) and 0 <= p <= 1, n, "binomial")
    counts = range(int(n) + 1)
    if p in (0, 1):
        return [float(k == n * p) for k in counts]
    ways = [math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) for k in counts]
    return _without_tails([ways[k] + k * math.log(p) + (n - k) * math.log1p(-p) for k in counts])


@lru_cache(1024)
def _poisson(mean: float) -> list[float]:
    _check(mean >= 0, mean, "poisson")
    if mean == 0:
        return [1.0]
    counts = range(int(mean + 10 * math.sqrt(mean)) + 20)
    return _without_tails([k * math.log(mean) - mean - math.lgamma(k + 1) for k in counts])


@lru_cache(1024)
def _geometric(p: float) -> list[float]:
    _check(0 < p <= 1, 30 / p if p else 0, "geometric")
    return [0, *(p * (1 - p) ** failures for failures in range(int(30 / p)))]
