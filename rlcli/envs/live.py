"""A Gymnasium environment as a recipe that can be sent to a worker and made again there."""

import inspect
import warnings
from collections.abc import Mapping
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

from rlcli.envs.gym_facts import facts_about
from rlcli.envs.spaces import Numbering
from rlcli.errors import InputError, located, log, unknown
from rlcli.formats.user_code import UserCode, split_reference
from rlcli.mdp import Floats
from rlcli.names import Labels, Names
from rlcli.options import Flag, Number, checked


@dataclass(frozen=True)
class Source:
    """A registered spec, or a class or function in a user's file, with the options to give it."""

    options: Mapping[str, Any]
    spec: Any = None
    code: UserCode | None = None
    name: str = ""

    def make(self) -> Any:
        with warnings.catch_warnings(action="ignore"):
            if self.code:
                return self.code.get(self.name)(**self.options)
            # `max_steps` replaces Gymnasium's limit.
            spec = replace(self.spec, max_episode_steps=None)
            return gymnasium.make(spec, disable_env_checker=True, **self.options)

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
    # Changes to the task, as `transforms` makes them to a model.
    history: int = 1
    horizon: int | None = None
    bonus: Floats | None = None  # [state, action]
    potential: Floats | None = None
    gamma: float = 1.0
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
            env = source.make()
            _, info = env.reset(seed=0)
            actions, observations = env.action_space, env.observation_space
        except Exception as error:
            raise InputError(f"making the environment failed. {source.explain(error)}") from None
        if not isinstance(actions, gymnasium.spaces.Discrete):
            raise InputError(
                f"its actions are {actions}, and a table needs Discrete ones. Wrap it, for "
                "instance in gymnasium.wrappers.DiscretizeAction, in a file of your own."
            )
        if action_mask and "action_mask" not in info:
            raise InputError('action_mask: reset() gave no info["action_mask"].')
        facts = facts_about(env)
        numbers = range(int(actions.start), int(actions.start + actions.n))
        names = Names(numbering.of(observations)[0], Labels.of(facts.actions or numbers))
        limit = source.spec.max_episode_steps if source.spec else None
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
        log.info(f"Importing the module {module}.")
        try:
            import_module(module)
        except Exception as error:
            raise InputError(
                f"importing {module} failed. {type(error).__name__}: {error}"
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
    """Hold options to their defaults' types: the text "false" would switch a flag on."""
    if "max_episode_steps" in options:
        raise InputError("max_episode_steps: use the top-level key max_steps.")
    if not callable(maker):
        raise InputError("it must be a class, or a function that returns an environment.")
    parameters = inspect.signature(maker).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    given = dict(options)
    for key, value in options.items():
        if key not in parameters:
            if takes_any:
                continue
            raise unknown("option", key, parameters)
        default = parameters[key].default
        kind = {bool: Flag, int: Number, float: Number, str: str}.get(type(default))
        if kind is not None and value is not None:
            with located(key):
                number = checked(kind, value)
            given[key] = number if isinstance(value, str) else value
    return given
