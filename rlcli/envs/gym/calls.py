"""`reset` and `step` as people write them: for Gymnasium, for old Gym, or for neither."""

import inspect
import reprlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.envs.gym.arguments import RESET_OPTIONS, handed_over
from rlcli.envs.gym.wrappers import innermost
from rlcli.errors import InputError

Info = Mapping[str, Any]


def resetter(env: Any, options: Mapping[str, Any]) -> Callable[[int | None], tuple[Any, Info]]:
    """A function from a seed, or None, to the first observation and info."""
    parameters = inspect.signature(env.reset).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    takes_seed = takes_any or "seed" in parameters
    takes_options = "options" in parameters or (takes_any and RESET_OPTIONS in options)
    if RESET_OPTIONS in options and not takes_options:
        raise InputError(f"{_place(env.reset)}for reset_options, give reset() an `options`.")
    # What reset() has for `options` when none are given may be its own default, such as {}.
    has_default = (
        "options" in parameters and parameters["options"].default is not inspect.Parameter.empty
    )
    gives_options = takes_options and (RESET_OPTIONS in options or not has_default)

    def reset(seed: int | None) -> tuple[Any, Info]:
        arguments: dict[str, Any] = {"seed": seed} if takes_seed else {}
        if gives_options:
            arguments["options"] = handed_over(options.get(RESET_OPTIONS))
        if seed is not None and not takes_seed and callable(getattr(env, "seed", None)):
            env.seed(seed)  # old Gym's way
        first = env.reset(**arguments)
        if first is None:
            raise InputError(f"{_place(env.reset)}reset() must return (observation, info).")
        has_info = (
            isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], Mapping | None)
        )
        return (first[0], first[1] or {}) if has_info else (first, {})

    return reset


def five_values(result: Any, env: Any) -> tuple[Any, float, bool, bool, Info]:
    """What `step` returned, in Gymnasium's form. Old Gym's `done` is both flags in one."""
    try:
        if len(result) == 4:
            observation, reward, done, info = result
            if isinstance(info, bool | np.bool_):  # Both flags, and no info.
                return five_values((*result, {}), env)
            truncated = done and isinstance(info, Mapping) and info.get("TimeLimit.truncated")
            terminated = done and not truncated
        else:
            observation, reward, terminated, truncated, info = result
        if type(info) is not dict and not isinstance(info, Mapping):
            info = {}  # People leave None, "" or [] there.
        return observation, float(reward), bool(terminated), bool(truncated), info
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"{_place(innermost(env).step)}step() must return (observation, reward, terminated, "
        f"truncated, info), not {reprlib.repr(result)}."
    )


def close(env: Any) -> None:
    if hasattr(env, "close"):
        env.close()


@contextmanager
def closed_after(env: Any) -> Iterator[None]:
    try:
        yield
    finally:
        close(env)


def _place(method: Any) -> str:
    code = getattr(method, "__code__", None)
    return f"{Path(code.co_filename).name}, line {code.co_firstlineno}: " if code else ""
