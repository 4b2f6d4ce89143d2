"""A Gymnasium environment as a recipe that can be sent to a worker and made again there."""

import inspect
import sys
import warnings
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Self

import gymnasium
from gymnasium.envs.registration import (
    find_highest_version,
    get_env_id,
    load_env_creator,
    parse_env_id,
)

from rlcli.envs.gym.facts import facts_about, layers
from rlcli.envs.gym.global_random import borrowed_globals
from rlcli.envs.gym.spaces import Numbering
from rlcli.envs.rules import History, Shaping
from rlcli.errors import InputError, located, logger, unknown
from rlcli.model.mdp import Floats
from rlcli.model.names import Labels, Names
from rlcli.options import Flag, Number, Whole, checked
from rlcli.plugins.code import UserCode, split_reference

RESET_OPTIONS = "reset_options"  # The one option that goes to reset(), not to the constructor.
_KINDS: dict[Any, Any] = {bool: Flag, int: Whole, float: Number, str: str}


@dataclass(frozen=True)
class Source:
    """A registered spec, or a class or function in a user's file, with the options to give it."""

    options: Mapping[str, Any]
    spec: Any = None
    code: UserCode | None = None
    name: str = ""

    def make(self) -> tuple[Any, int | None]:
        """The environment with its time limit lifted, as `max_steps` replaces it, and that limit.

        One that draws its own layout from the global generators draws the same one each time.
        """
        options = {key: value for key, value in self.options.items() if key != RESET_OPTIONS}
        with warnings.catch_warnings(action="ignore"), borrowed_globals():
            if self.code:
                env = self.code.get(self.name)(**options)
            else:
                spec = replace(self.spec, max_episode_steps=None)
                env = gymnasium.make(spec, disable_env_checker=True, **options)
        if not isinstance(env, gymnasium.Env):
            raise TypeError(f"it gave a {type(env).__name__}, which is not a gymnasium.Env.")
        limit = self.spec.max_episode_steps if self.spec else None
        for layer in layers(env):
            if isinstance(layer, gymnasium.wrappers.TimeLimit):
                limit = min(limit or sys.maxsize, layer._max_episode_steps)
                layer._max_episode_steps = sys.maxsize
        return env, limit

    def reset(self, env: Any, seed: int | None) -> Any:
        if RESET_OPTIONS in self.options:
            return env.reset(seed=seed, options=deepcopy(self.options[RESET_OPTIONS]))
        return env.reset(seed=seed)

    def explain(self, error: BaseException) -> str:
        return self.code.explain(error) if self.code else f"{type(error).__name__}: {error}"


@dataclass(frozen=True, eq=False)
class LiveEnv:
    source: Source
    numbering: Numbering
    action_mask: bool
    names: Names
    limit: int | None
    has_goal: bool
    reason: str = "it has no table of transitions"
    history: History | None = None
    horizon: int | None = None
    shaping: Shaping | None = None
    policy: Floats | None = None  # [row, action]: it acts, and the agent only watches

    @classmethod
    def open(
        cls,
        name: str,
        options: Mapping[str, Any],
        numbering: Numbering | None = None,
        action_mask: bool = False,
    ) -> tuple[Self, Any]:
        """The recipe, and one environment made from it."""
        source, numbering = _source(name, options), numbering or Numbering()
        try:
            env, limit = source.make()
            actions, observations = env.action_space, env.observation_space
            with borrowed_globals():
                first = source.reset(env, 0)
        except (Exception, SystemExit) as error:
            raise InputError(f"making the environment failed. {source.explain(error)}") from None
        if not (isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], Mapping)):
            raise InputError("reset() must return (observation, info), where info is a dict.")
        if not isinstance(actions, gymnasium.spaces.Discrete):
            raise InputError(
                f"its actions are {actions}, and a table needs Discrete ones. Wrap it, for "
                "instance in gymnasium.wrappers.DiscretizeAction, in a file of your own."
            )
        if action_mask and "action_mask" not in first[1]:
            raise InputError('action_mask: reset() gave no info["action_mask"].')
        facts = facts_about(env)
        numbers = range(int(actions.start), int(actions.start + actions.n))
        names = Names(numbering.of(observations)[0], Labels.of(facts.actions or numbers))
        return cls(source, numbering, action_mask, names, limit, facts.has_goal), env

    def because(self, reason: str) -> Self:
        return replace(self, reason=reason)


def _source(name: str, options: Mapping[str, Any]) -> Source:
    if reference := split_reference(name):
        code = UserCode.read(reference[0])
        return Source(_checked(code.get(reference[1]), options), code=code, name=reference[1])
    spec = _spec(name)
    try:
        entry = spec.entry_point
        maker = entry if callable(entry) else load_env_creator(entry)
    except Exception as error:
        raise InputError(f"loading it failed. {type(error).__name__}: {error}") from None
    return Source(_checked(maker, options), spec)


def _spec(name: str) -> Any:
    module, _, name = name.rpartition(":")
    if module:
        logger.info(f"Importing the module {module}.")
        try:
            import_module(module)
        except Exception as error:
            raise InputError(
                f"importing {module} failed. {type(error).__name__}: {error}. Install it, or for a "
                "file of your own write ./file.py:Class."
            ) from None
    if name in gymnasium.registry:
        return gymnasium.registry[name]
    for known in gymnasium.registry:
        if known.lower() == name.lower():
            return gymnasium.registry[known]
    try:
        namespace, base, version = parse_env_id(name)
        latest = find_highest_version(namespace, base)
    except gymnasium.error.Error:
        latest = None
    if latest is None:
        raise LookupError(name)
    current = get_env_id(namespace, base, latest)
    if version is not None and version < latest:
        raise InputError(f"Gymnasium has retired it. Use {current}, whose rules may differ.")
    raise InputError(f"Gymnasium has no such version. Did you mean '{current}'?")


def _checked(maker: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Hold options to their declared types: the text "false" would switch a flag on."""
    if "max_episode_steps" in options:
        raise InputError("max_episode_steps: use the top-level key max_steps.")
    if not callable(maker):
        raise InputError("it must be a class, or a function that returns an environment.")
    parameters = inspect.signature(maker).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    given = dict(options)
    for key, value in options.items():
        if key == RESET_OPTIONS:
            with located(key):
                checked(dict[str, Any], value)
        elif key in parameters:
            with located(key):
                given[key] = _as_declared(parameters[key], value)
        elif not takes_any:
            raise unknown("option", key, parameters)
    return given


def _as_declared(parameter: inspect.Parameter, value: Any) -> Any:
    if value is None:
        return None
    for plain, kind in _KINDS.items():
        if parameter.annotation in (plain, plain.__name__):
            return checked(kind, value)
    default = type(parameter.default)
    if default in (int, float):
        # A default of 1 does not rule out 0.5, and a whole number stays one.
        number = checked(Number, value)
        if not isinstance(value, str):
            return value
        return default(number) if number.is_integer() else number
    return checked(_KINDS.get(default, Any), value)
