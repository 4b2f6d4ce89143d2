"""Stepping a live environment in numbered states and actions."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from rlcli.engine.live import Result
from rlcli.envs.gym.calls import Info, close, five_values, resetter
from rlcli.envs.gym.facts import facts_about
from rlcli.envs.gym.generators import seed_environment
from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.gym.observations import numbers_in, space_of
from rlcli.envs.rules import tick
from rlcli.mdp.model import Flags, Floats
from rlcli.mdp.names import Label


class GymSimulator:
    """The environment itself. Everything that it returns is checked."""

    def __init__(self, live: LiveEnv) -> None:
        self.env, _ = live.source.make()
        self.met: dict[Label, int] = {}  # the observations so far, if their space is open
        self._reset = resetter(self.env, live.source.options)
        self._encode = live.numbering.of(space_of(self.env), self.met)[1]
        self._first_action = int(self.env.action_space.start)
        self._verdict = facts_about(self.env).verdict
        self._masked, self._actions = live.action_mask, int(self.env.action_space.n)
        self._is_copy = live.source.is_ready_made
        self._seeds: Iterator[int] = iter(())
        self._observation: Any = None
        self.state = 0
        self.mask: Flags | None = None
        self.marks_success = live.has_goal

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        close(self.env)

    @property
    def observed(self) -> Floats:
        return numbers_in(space_of(self.env), self._observation)

    def seed(self, *seeds: int) -> None:
        """One seed for each of the next resets. Later resets get none, so that episodes differ."""
        self._seeds = iter(seeds)

    def reset(self) -> int:
        seed = next(self._seeds, None)
        if seed is not None:
            seed_environment(self.env, seed, own_too=self._is_copy)
        return self.begin(seed)

    def begin(self, seed: int | None) -> int:
        """The environment's own `reset`, with no help in seeding."""
        observation, info = self._reset(seed)
        if self._masked:
            self.mask = self._mask_in(info)
        self.state, self._observation = self._encode(observation), observation
        return self.state

    def step(self, action: int) -> Result:
        """A success that does not terminate counts if the episode is cut there."""
        observation, reward, terminated, truncated, info = five_values(
            self.env.step(action + self._first_action), self.env
        )
        if not math.isfinite(reward):
            raise ValueError(f"it paid a reward of {reward}")
        try:
            self.state, self._observation = self._encode(observation), observation
        except (ValueError, TypeError, LookupError):
            if not (terminated or truncated):
                raise
            terminated = True  # What ends an episode outside the space has no value to learn.
        if self._masked:
            self.mask = None if terminated else self._mask_in(info)
        success = failure = False
        if "is_success" in info:
            self.marks_success, success = True, bool(info["is_success"])
        if terminated:
            success, failure = self._verdict(self.env, observation, reward, info)
        return self.state, reward, reward, terminated, truncated, success, failure

    def _mask_in(self, info: Info) -> Flags:
        mask = np.asarray(info.get("action_mask", ()), bool)
        if mask.shape != (self._actions,):
            raise ValueError(f'info["action_mask"] must hold {self._actions} flags, one an action')
        return mask


class Reshaped:
    """A simulator with a history, a horizon, shaping, or a policy that acts for the agent."""

    def __init__(self, inner: GymSimulator, live: LiveEnv, seed: int) -> None:
        self._inner, self._live = inner, live
        self._rng = np.random.default_rng(seed)
        self._rows_a_step = len(live.names.rows) // (live.horizon or 1)
        self._past = self._time = self._row = 0

    @property
    def state(self) -> int:
        return self._inner.state

    @property
    def observed(self) -> Floats:
        return self._inner.observed

    @property
    def mask(self) -> Flags | None:
        return self._inner.mask if self._live.policy is None else None

    def reset(self) -> int:
        self._past = self._time = 0
        self._row = self._inner.reset()
        return self._row

    def step(self, action: int) -> Result:
        live, before = self._live, self._inner.state
        if live.policy is not None:
            mask = self._inner.mask
            chances = np.cumsum(live.policy[self._row] * (1 if mask is None else mask))
            if not chances[-1]:
                raise ValueError(
                    f"the policy has no legal action in state {live.names.rows[self._row]}"
                )
            action = int(np.searchsorted(chances, self._rng.random() * chances[-1], "right"))
        state, reward, signal, terminated, truncated, success, failure = self._inner.step(action)
        self._row = state
        if live.history:
            self._past = live.history.after(self._past, before)
            self._row += self._past * live.history.rows
        if live.horizon:
            self._time, is_last = tick(self._time, live.horizon)
            self._row += self._time * self._rows_a_step
            terminated |= is_last
        if live.shaping:
            signal += live.shaping.extra(before, action, state, terminated)
        return self._row, reward, signal, terminated, truncated, success, failure
