"""Problems that each seed draws anew. An instance depends on its number and the options alone."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlcli.engine.streams import INSTANCE, Stream
from rlcli.envs.problem import Problem
from rlcli.jit import frozen, kernel
from rlcli.mdp.instances import Outcomes, stacked
from rlcli.mdp.model import MDP, Floats, Ints, from_arrays
from rlcli.mdp.names import Names


class Dice:
    """Random numbers for many instances at once. Each array is [instance, *shape]."""

    def __init__(self, instances: Ints) -> None:
        self._instances, self._purpose = frozen(instances, np.uint64), INSTANCE

    def uniform(self, *shape: int) -> Floats:
        return self._draw(shape, normal=False)

    def normal(self, *shape: int) -> Floats:
        return self._draw(shape, normal=True)

    def _draw(self, shape: tuple[int, ...], normal: bool) -> Floats:
        numbers = np.empty((len(self._instances), math.prod(shape)))
        _fill(Stream.new(), self._instances, self._purpose, normal, numbers)
        self._purpose += 1
        return numbers.reshape(len(numbers), *shape)


@kernel
def _fill(
    rng: Stream, instances: NDArray[np.uint64], purpose: int, normal: bool, numbers: Floats
) -> None:
    for row in range(len(instances)):
        rng.seed(instances[row], purpose)
        for column in range(numbers.shape[1]):
            numbers[row, column] = rng.normal() if normal else rng.uniform()


def drawn(
    names: Names,
    start: ArrayLike,
    each_pair: int,
    roll: Callable[[Dice], Outcomes],
    instance: int | None,
    steps: int | None = None,
    **shared: Any,
) -> Problem:
    """Every (state, action) has `each_pair` outcomes, in order.

    `roll` gives the columns that instances differ in, and `shared` the others. `steps` is the
    length of an episode, if all have the same.
    """
    pairs = np.arange(len(names.states) * len(names.actions)).repeat(each_pair)
    numbers = np.array([instance or 0])
    own = {name: column.ravel() for name, column in roll(Dice(numbers)).items()}
    draw = partial(_instances, from_arrays(names, start, pairs, **own, **shared), roll)
    per_seed = draw if instance is None else None
    return Problem(draw(numbers), limit=steps, models_limit=bool(steps), draw=per_seed)


def _instances(example: MDP, roll: Callable[[Dice], Outcomes], numbers: Ints) -> MDP:
    columns = roll(Dice(numbers))
    return stacked(example, {name: each.reshape(len(each), -1) for name, each in columns.items()})
