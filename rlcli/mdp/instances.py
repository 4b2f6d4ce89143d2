"""Several instances of one problem as a single model, so that they are solved and scored at once.

Instances have the same states, actions and starts, and as many outcomes for each pair. Only the
outcomes differ. In a stack each has a block of states that no move leaves, and the agent sees the
same row of its table in every block.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.mdp.model import MDP, Ints

Outcomes = Mapping[str, NDArray[Any]]  # columns of an MDP, each [instance, outcome]
Draw = Callable[[Ints], MDP]  # the stack of these seeds' instances


def stacked(example: MDP, outcomes: Outcomes) -> MDP:
    """Columns that are not given are the example's."""
    count, size = len(next(iter(outcomes.values()))), len(example.reward)
    columns = {
        name: np.broadcast_to(outcomes.get(name, column), (count, size)).astype(column.dtype)
        for name, column in example.outcomes().items()
    }
    blocks = np.arange(count, dtype=np.int32)[:, None]
    columns["next_state"] += blocks * example.n_states
    flat: dict[str, Any] = {name: column.ravel() for name, column in columns.items()}
    if count == 1:
        return replace(example, **flat)
    return replace(
        example,
        start=np.tile(example.start, count),
        train_start=None if example.train_start is None else np.tile(example.train_start, count),
        first=np.append(example.first[:-1] + blocks * size, count * size).astype(np.int32),
        observed=np.tile(example.row_of, count),
        origin=np.tile(example.name_of, count).astype(np.int32),
        instances=count,
        **flat,
    )


def unstacked(stack: MDP, instances: Ints) -> dict[str, Any]:
    """What `stacked` needs to make some of its instances again."""
    outcomes = {
        name: column.reshape(stack.instances, -1)[instances]
        for name, column in stack.outcomes().items()
    }
    outcomes["next_state"] %= stack.block
    return outcomes


def each_changed(draw: Draw, change: Callable[[MDP], MDP], seeds: Ints) -> MDP:
    """The stack of these seeds' instances after a change, which must give them all one shape."""
    stack = draw(seeds)
    changed = [change(alone(stack, instance)) for instance in range(stack.instances)]
    names = changed[0].outcomes()
    return stacked(changed[0], {n: np.stack([getattr(mdp, n) for mdp in changed]) for n in names})


def alone(stack: MDP, instance: int) -> MDP:
    """One of its instances, as an ordinary model."""
    per_state = {
        name: getattr(stack, name) for name in ("start", "train_start", "observed", "origin")
    }
    return replace(
        stack,
        first=stack.first[: stack.block * stack.n_actions + 1],
        instances=1,
        **{name: each[: stack.block] for name, each in per_state.items() if each is not None},
        **{name: each[0] for name, each in unstacked(stack, np.array([instance])).items()},
    )
