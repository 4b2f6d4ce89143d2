"""What well-known environments do not say about themselves: their actions' names and goals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rlcli.envs.gym.worlds import WorldEnv
from rlcli.envs.gym.wrappers import innermost, is_bare

# Whether a terminating step is a success and whether it is a failure, from the environment that
# took it, and its observation, reward and info.
Verdict = Callable[[Any, Any, float, Mapping[str, Any]], tuple[bool, bool]]


def _by_info(env: Any, seen: Any, reward: float, info: Mapping[str, Any]) -> tuple[bool, bool]:
    success = info.get("is_success")
    return bool(success), success is not None and not success


def _by_cell(env: Any, seen: Any, *_: Any) -> tuple[bool, bool]:
    is_goal = bool(innermost(env).desc.flat[seen] == b"G")
    return is_goal, not is_goal


@dataclass(frozen=True)
class Facts:
    actions: tuple[str, ...] = ()
    verdict: Verdict = _by_info
    has_goal: bool = False
    variables: tuple[str, ...] = ()  # the numbers of its observation
    why_live: str = ""  # if it is known not to unfold


_BY_CLASS = {
    "FrozenLakeEnv": Facts(("left", "down", "right", "up"), _by_cell, True),
    "CliffWalkingEnv": Facts(("up", "right", "down", "left"), lambda *_: (True, False), True),
    "TaxiEnv": Facts(
        ("south", "north", "east", "west", "pickup", "dropoff"), lambda *_: (True, False), True
    ),
    "BlackjackEnv": Facts(
        ("stick", "hit"),
        lambda _env, _seen, r, _info: (r > 0, r < 0),
        True,
        why_live="its cards can fall in too many ways (the built-in `blackjack` is exact)",
    ),
    "CartPoleEnv": Facts(
        ("left", "right"),
        lambda *_: (False, True),
        False,
        ("position", "velocity", "angle", "spin"),
    ),
    "MountainCarEnv": Facts(
        ("left", "coast", "right"), lambda *_: (True, False), True, ("position", "velocity")
    ),
    "AcrobotEnv": Facts(
        (), lambda *_: (True, False), True, ("cos1", "sin1", "cos2", "sin2", "spin1", "spin2")
    ),
}
_MINIGRID = Facts(
    ("turn-left", "turn-right", "forward", "pickup", "drop", "toggle", "done"),
    lambda _env, _seen, r, _info: (r > 0, r <= 0),
    True,
)


def facts_about(env: Any) -> Facts:
    """A subclass or a wrapper may mean something else by its actions and endings."""
    if isinstance(env, WorldEnv):
        return Facts(tuple(env.action_names), _by_info, env.is_judged, env.variables)
    cls = type(innermost(env))
    library = cls.__module__.partition(".")[0] if is_bare(env) else None
    if library == "minigrid":
        return _MINIGRID
    return _BY_CLASS.get(cls.__name__, Facts()) if library == "gymnasium" else Facts()
