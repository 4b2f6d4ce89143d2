"""What Gymnasium's own environments do not say about themselves: names and goals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

# Whether a terminating step is a success and whether it is a failure, from its reward and info.
Verdict = Callable[[float, dict[str, Any]], tuple[bool, bool]]


def _by_info(reward: float, info: dict[str, Any]) -> tuple[bool, bool]:
    success = info.get("is_success")
    return bool(success), success is not None and not success


@dataclass(frozen=True)
class Facts:
    actions: tuple[str, ...] = ()
    verdict: Verdict = _by_info
    has_goal: bool = False


_BY_CLASS = {
    "FrozenLakeEnv": Facts(("left", "down", "right", "up"), lambda r, _: (r > 0, r <= 0), True),
    "CliffWalkingEnv": Facts(("up", "right", "down", "left"), lambda *_: (True, False), True),
    "TaxiEnv": Facts(
        ("south", "north", "east", "west", "pickup", "dropoff"), lambda *_: (True, False), True
    ),
    "BlackjackEnv": Facts(("stick", "hit"), lambda r, _: (r > 0, r < 0), True),
    "CartPoleEnv": Facts(("left", "right"), lambda *_: (False, True)),
    "MountainCarEnv": Facts(("left", "coast", "right"), lambda *_: (True, False), True),
    "AcrobotEnv": Facts((), lambda *_: (True, False), True),
}


def facts_about(env: Any) -> Facts:
    """A subclass or a wrapper may mean something else by its actions and endings."""
    cls = type(env.unwrapped)
    own = cls.__module__.startswith("gymnasium.") and is_bare(env)
    return _BY_CLASS.get(cls.__name__, Facts()) if own else Facts()


def is_bare(env: Any) -> bool:
    """Whether no wrapper can change what a step does."""
    harmless = ("OrderEnforcing", "PassiveEnvChecker", "TimeLimit")
    return all(type(wrapper).__name__ in harmless for wrapper in layers(env))


def layers(env: Any) -> Iterator[Any]:
    """The wrappers around an environment, from the outermost in."""
    while env is not env.unwrapped:
        yield env
        env = env.env
