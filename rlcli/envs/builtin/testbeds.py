"""Problems that are drawn anew for each seed, unless `instance` fixes one."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from rlcli import limits
from rlcli.envs.presets import fading, preset
from rlcli.envs.problem import Problem
from rlcli.errors import InputError
from rlcli.mdp.instances import Outcomes
from rlcli.mdp.model import Floats, from_arrays
from rlcli.mdp.names import Labels, Names
from rlcli.options import Count, Number, Whole

if TYPE_CHECKING:
    from rlcli.envs.drawn import Dice

Instance = Annotated[Whole, Field(ge=0, lt=2**63)] | None
_ARMS = 10


@preset(
    alpha={"schedule": "visits", "start": 1, "power": 1},
    gamma=0,
    epsilon=0.1,
    episodes=1000,
    select="train_return",
)
def bandit(
    arms: Annotated[Count, Field(ge=2, le=100_000)] | None = None,
    centre: Annotated[Number, Field(ge=-1e6, le=1e6)] = 0,
    means: Annotated[list[Number], Field(min_length=2)] | None = None,
    rewards: Literal["normal", "bernoulli"] = "normal",
    instance: Instance = None,
) -> Problem:
    """Find the arm that pays most. Each seed draws its own arms.

    States: one.
    Actions: `arms` of them, 10 unless `means` lists another number.
    Rewards: the arm's mean plus standard normal noise. The means are standard normal around
        `centre`. With `rewards: bernoulli` an arm pays 1 or 0, and its chance is uniform.
    Ends: after one pull.
    Source: Sutton and Barto, Section 2.3.
    """
    from rlcli.envs.drawn import drawn

    _refuse_clashes(arms, centre, means, rewards, instance)
    count = len(means) if means else arms or _ARMS
    names = Names(Labels.of(["start"]), Labels.of([f"arm {n + 1}" for n in range(count)]))
    shared: dict[str, Any] = {"next_state": 0, "terminated": True}
    if rewards == "normal":
        each_arm, shared = 1, shared | {"probability": 1, "noise": 1}
    else:
        each_arm, shared = 2, shared | {"reward": np.tile([1, 0], count)}

    def paying(means: Floats) -> Outcomes:
        if rewards == "normal":
            return {"reward": means}
        return {"probability": np.stack([means, 1 - means], axis=-1)}

    def roll(dice: "Dice") -> Outcomes:
        return paying(centre + dice.normal(count) if rewards == "normal" else dice.uniform(count))

    if means is None:
        return drawn(names, [1], each_arm, roll, instance, steps=1, **shared)
    given = {name: column.ravel() for name, column in paying(np.array(means, float)).items()}
    mdp = from_arrays(names, [1], np.arange(count).repeat(each_arm), **given, **shared)
    return Problem(mdp, limit=1, models_limit=True)


def _refuse_clashes(
    arms: int | None, centre: float, means: list[float] | None, rewards: str, instance: int | None
) -> None:
    if means and arms not in (None, len(means)):
        raise InputError(f"arms is {arms}, and means lists {len(means)}. Leave arms out.")
    if means and (centre or instance is not None):
        raise InputError(
            f"means gives the arms outright. Leave out {'centre' if centre else 'instance'}."
        )
    if rewards == "bernoulli" and centre:
        raise InputError(
            "centre is for normal rewards. Leave it out, or list the chances as means."
        )
    if rewards == "bernoulli" and means and not 0 <= min(means) <= max(means) <= 1:
        raise InputError("with bernoulli rewards the means are chances, so each is from 0 to 1.")


@preset(
    alpha=fading(0.5, 0.02, 0.8), gamma=0.9, epsilon=fading(1, 0.1), episodes=500, max_steps=200
)
def garnet(
    states: Count = 50,
    actions: Count = 4,
    branching: Annotated[Count, Field(le=1000)] = 3,
    instance: Instance = None,
) -> Problem:
    """A random model, drawn anew for each seed.

    States: `states` of them, and any may be the start.
    Actions: `actions` of them. Each leads to `branching` distinct states, with chances from uniform
        cuts of [0, 1].
    Rewards: fixed for each state and action, and uniform in [0, 1].
    Ends: never.
    Source: Archibald, McKinnon and Thomas (1995).
    """
    from rlcli.envs.drawn import drawn

    if branching > states:
        raise InputError(f"branching is {branching}, and there are only {states} states to go to.")
    pairs = states * actions
    limits.check_model(states, actions, pairs * branching)

    def roll(dice: "Dice") -> Outcomes:
        cuts = np.sort(dice.uniform(pairs, branching - 1))
        return {
            "probability": np.diff(cuts, prepend=0, append=1),
            "next_state": _distinct(dice.uniform(pairs, branching), states),
            "reward": dice.uniform(pairs).repeat(branching, axis=1),
        }

    names = Names(Labels.of(range(states)), Labels.of(range(actions)))
    return drawn(names, np.full(states, 1 / states), branching, roll, instance)


def _distinct(draws: Floats, among: int) -> Any:
    """Floyd's sample without replacement, along the last axis."""
    chosen = np.empty(draws.shape, np.int32)
    for place, top in enumerate(range(among - draws.shape[-1], among)):
        pick = (draws[..., place] * (top + 1)).astype(np.int32)
        is_taken = (chosen[..., :place] == pick[..., None]).any(axis=-1)
        chosen[..., place] = np.where(is_taken, top, pick)
    return chosen


@preset(alpha=0.5, gamma=1, epsilon=0.1, episodes=2000)
def deep_sea(
    size: Annotated[Count, Field(ge=2, le=1000)] = 10, instance: Instance = None
) -> Problem:
    """Only one sequence of costly moves leads to the treasure.

    States: (row, column) of a `size` by `size` grid, from the top left. Each step falls a row.
    Actions: two. In each cell one of them, drawn with the instance, moves right; the other, left.
    Rewards: moving right costs 0.01 / `size`, and from the bottom right cell it pays 1 more.
    Ends: after `size` steps.
    Source: Osband and others, "Behaviour Suite for Reinforcement Learning" (2020).
    """
    from rlcli.envs.drawn import drawn

    row, column, action = np.indices((size, size, 2)).reshape(3, -1)
    is_last = row == size - 1

    def roll(dice: "Dice") -> Outcomes:
        goes_right = (dice.uniform(size * size) < 0.5).repeat(2, axis=1) == action
        below = (row + 1) * size + np.clip(column + np.where(goes_right, 1, -1), 0, size - 1)
        finds_it = goes_right & is_last & (column == size - 1)
        return {
            "next_state": np.where(is_last, row * size + column, below),
            "reward": finds_it - goes_right * 0.01 / size,
            "success": finds_it,
        }

    names = Names(Labels((range(size), range(size)), ("row", "column")), Labels.of(["a", "b"]))
    start = np.arange(size * size) == 0
    return drawn(names, start, 1, roll, instance, steps=size, probability=1, terminated=is_last)
