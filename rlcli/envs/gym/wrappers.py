"""The wrappers around an environment, and which of them a time limit can be taken out of."""

import sys
from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium import wrappers

LIFTED = sys.maxsize

_HARMLESS = (
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.TimeLimit,
)
# These take one step for one step, and pass `truncated` on without reading it.
_PASSING_ON = (
    *_HARMLESS,
    gymnasium.Wrapper,
    gymnasium.ActionWrapper,
    gymnasium.ObservationWrapper,
    gymnasium.RewardWrapper,
)


def layers(env: Any) -> Iterator[Any]:
    """The wrappers, from the outermost in."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def innermost(env: Any) -> Any:
    """As `env.unwrapped`, which a class of no base lacks."""
    return env.unwrapped if isinstance(env, gymnasium.Wrapper) else env


def is_bare(env: Any) -> bool:
    """Whether no wrapper can change what a step does."""
    return all(type(wrapper) in _HARMLESS for wrapper in layers(env))


def lift_limits(env: Any) -> int | None:
    """Switch off the time limits that `max_steps` can stand in for, and return the shortest.

    A limit inside any other wrapper stays: that one may skip frames, or charge for being late.
    """
    lifted = []
    for wrapper in layers(env):
        if not any(type(wrapper).step is kind.step for kind in _PASSING_ON):
            break
        if isinstance(wrapper, wrappers.TimeLimit):
            lifted.append(wrapper._max_episode_steps)
            wrapper._max_episode_steps = LIFTED
    return min(lifted, default=None)


def kept_limit(env: Any) -> int | None:
    """The shortest time limit that `lift_limits` left in force."""
    limits = (
        each._max_episode_steps for each in layers(env) if isinstance(each, wrappers.TimeLimit)
    )
    return min((limit for limit in limits if limit != LIFTED), default=None)
