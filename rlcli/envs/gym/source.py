"""Where an environment comes from, as a value that a worker can make it from again."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from importlib import import_module
from inspect import isclass
from typing import Any, Self

import gymnasium
from gymnasium.envs.registration import (
    find_highest_version,
    get_env_id,
    load_env_creator,
    parse_env_id,
)

from rlcli.envs.gym.arguments import RESET_OPTIONS, arguments_for, handed_over
from rlcli.envs.gym.generators import seed_shared
from rlcli.envs.gym.global_random import borrowed_globals
from rlcli.envs.gym.worlds import WorldEnv, is_world
from rlcli.envs.gym.wrappers import innermost, lift_limits
from rlcli.errors import InputError, logger
from rlcli.mdp.model import MDP
from rlcli.plugins.code import UserCode, split_reference

USE_GYMNASIUM = (
    "Gym is now Gymnasium: write `import gymnasium as gym`, or `from gymnasium import spaces`. "
    "Your reset() and step() can stay as they are."
)


@dataclass(frozen=True)
class Source:
    """A registered spec, or a class or function in a user's file, with the options to give it."""

    options: Mapping[str, Any]
    spec: Any = None
    code: UserCode | None = None
    name: str = ""

    @classmethod
    def named(cls, name: str, options: Mapping[str, Any]) -> Self:
        if reference := split_reference(name):
            source = cls({}, code=UserCode.read(reference[0], options), name=reference[1])
        else:
            source = cls({}, _spec(name))
        registered = source.spec.kwargs if source.spec else {}
        return replace(source, options=arguments_for(source.maker(), options, registered))

    @borrowed_globals()
    def maker(self) -> Any:
        """The class or function to call with the options."""
        try:
            if self.code:
                found = self.code.get(self.name)
                return _copier(found) if _is_made(found) else found
            entry = self.spec.entry_point
            return entry if callable(entry) else load_env_creator(entry)
        except Exception as error:
            is_ours = isinstance(error, InputError)
            cause = str(error) if is_ours else f"loading it failed. {self.explain(error)}"
            if cause.endswith("No module named 'gym'"):
                cause += f". {USE_GYMNASIUM}"
            raise InputError(cause) from None

    @property
    def is_ready_made(self) -> bool:
        """Whether the user gave an instance. We did not see which of its generators got a seed."""
        return self.code is not None and _is_made(self.code.get(self.name))

    def make(self) -> tuple[Any, int | None]:
        """The environment, and the time limit that was lifted for `max_steps` to replace.

        One that draws its own layout while it is made draws the same one each time.
        """
        maker = self.maker()
        options = handed_over({k: v for k, v in self.options.items() if k != RESET_OPTIONS})
        limit = None
        with warnings.catch_warnings(action="ignore"), borrowed_globals():
            seed_shared(maker, 0)
            if self.code:
                env = maker(**options)
                env = WorldEnv(env) if is_world(env) else env
            else:
                spec = replace(self.spec, order_enforce=False, kwargs=self.spec.kwargs | options)
                if not spec.additional_wrappers:  # Then each step is quicker with no wrapper.
                    spec, limit = replace(spec, max_episode_steps=None), spec.max_episode_steps
                env = gymnasium.make(spec, disable_env_checker=True)
        return env, min(filter(None, (limit, lift_limits(env))), default=None)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise InputError(f"making the environment failed. {self.explain(error)}") from None

    def explain(self, error: BaseException) -> str:
        if isinstance(error, InputError):
            return str(error)
        return self.code.explain(error) if self.code else f"{type(error).__name__}: {error}"


def _is_made(thing: Any) -> bool:
    return isinstance(thing, MDP) or (hasattr(thing, "step") and not isclass(thing))


def _copier(made: Any) -> Any:
    """An environment or model that is given ready-made has no options. Each use gets a copy."""

    def copy() -> Any:
        return made if isinstance(made, MDP) else deepcopy(made)

    copy.__module__ = type(made if isinstance(made, MDP) else innermost(made)).__module__
    return copy


def _spec(name: str) -> Any:
    module, _, name = name.rpartition(":")
    if not module and name.startswith(("MiniGrid-", "BabyAI-")) and name not in gymnasium.registry:
        module = "minigrid"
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
