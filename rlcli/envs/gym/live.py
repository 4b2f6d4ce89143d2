"""An environment with no model: how to make it, number its states and change its task."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium

from rlcli.engine.cells import Cut
from rlcli.engine.tiles import Tilings
from rlcli.envs.gym.calls import close, resetter
from rlcli.envs.gym.facts import facts_about
from rlcli.envs.gym.global_random import borrowed_globals
from rlcli.envs.gym.observations import space_of
from rlcli.envs.gym.source import USE_GYMNASIUM, Source
from rlcli.envs.gym.spaces import Numbering, at_their_middles
from rlcli.envs.gym.worlds import WorldEnv
from rlcli.envs.gym.wrappers import kept_limit
from rlcli.envs.rules import History, Shaping
from rlcli.errors import InputError
from rlcli.mdp.model import Floats
from rlcli.mdp.names import Labels, Names


@dataclass(frozen=True, eq=False)
class LiveEnv:
    """A recipe that can be sent to a worker. It holds no environment itself."""

    source: Source
    numbering: Numbering
    action_mask: bool
    names: Names
    limit: int | None  # its TimeLimit, which is switched off so that `max_steps` can replace it
    has_goal: bool
    kept_limit: int | None  # a TimeLimit that stays on, since a wrapper may read it
    cuts: tuple[Cut, ...]  # where its observations are cut into bins
    is_world: bool  # a user's NamedTuple, written to be compiled
    has_equations: bool = False  # whether it can be compiled, as a world or a twin
    tilings: Tilings | None = None
    reason: str = "`live: true` is set"  # why it has no model
    history: History | None = None
    horizon: int | None = None
    shaping: Shaping | None = None
    policy: Floats | None = None  # [row, action]: it acts, and the agent only watches

    @classmethod
    def open(
        cls, name: str, options: Mapping[str, Any], action_mask: bool = False
    ) -> tuple[Self, Any]:
        """The recipe, and one environment made from it."""
        source = Source.named(name, options)
        with source.blamed():
            env, limit = source.make()
        return cls.around(source, env, limit, Numbering(), action_mask), env

    @classmethod
    def around(
        cls, source: Source, env: Any, limit: int | None, numbering: Numbering, action_mask: bool
    ) -> Self:
        """The recipe for an environment that `source.make()` gave, once it has been checked."""
        with source.blamed():
            if not (hasattr(env, "reset") and hasattr(env, "step")):
                raise InputError(f"it gave a {type(env).__name__}, with no reset() and step().")
            with borrowed_globals():
                _, info = resetter(env, source.options)(0)
        if action_mask and "action_mask" not in info:
            raise InputError('action_mask: reset() gave no info["action_mask"].')
        facts, numbers, space = facts_about(env), _actions_of(env), space_of(env)
        actions = Labels.of(facts.actions if len(facts.actions) == len(numbers) else numbers)
        states, cuts = numbering.of(space)[0], numbering.cuts(space) if numbering.bins else ()
        names = Names(at_their_middles(states, cuts, facts.variables), actions)
        return cls(
            source,
            numbering.pinned(space),
            action_mask,
            names,
            limit,
            facts.has_goal,
            kept_limit(env),
            cuts,
            isinstance(env, WorldEnv),
        )

    @classmethod
    def named(cls, name: str, options: Mapping[str, Any], action_mask: bool = False) -> Self:
        live, env = cls.open(name, options, action_mask)
        close(env)
        return live

    def numbered_by(self, numbering: Numbering) -> Self:
        """With the states that an open space was found to have."""
        names = replace(self.names, states=numbering.of(None)[0])
        return replace(self, numbering=numbering, names=names)

    def because(self, reason: str) -> Self:
        """To be stepped in Python, for this reason."""
        return replace(self, reason=reason, has_equations=False)

    def stepped(self) -> Self:
        """The environment itself, though it could be compiled."""
        return replace(self, has_equations=False)

    @property
    def task_change(self) -> str | None:
        """The first setting that Python must apply at each step."""
        settings = ("history", "horizon", "shaping", "policy")
        return next((name for name in settings if getattr(self, name) is not None), None)

    @property
    def is_compiled(self) -> bool:
        return self.has_equations and not self.task_change

    @property
    def why_stepped(self) -> str | None:
        if self.has_equations:
            return self.task_change and f"compiled worlds take no `{self.task_change}`"
        return self.reason


def _actions_of(env: Any) -> range:
    space = getattr(env, "action_space", None)
    if isinstance(space, gymnasium.spaces.Discrete):
        return range(int(space.start), int(space.start + space.n))
    if type(space).__module__.startswith("gym."):
        raise InputError(f"its spaces are those of old Gym. {USE_GYMNASIUM}")
    if isinstance(space, gymnasium.Space):
        raise InputError(
            f"its actions are {space}, and a table needs Discrete ones. Wrap it, for "
            "instance in gymnasium.wrappers.DiscretizeAction, in a file of your own."
        )
    raise InputError(
        f"say how many actions it has. In {type(env).__name__}.__init__, write "
        "`self.action_space = gymnasium.spaces.Discrete(4)` for the actions 0 to 3."
    )
