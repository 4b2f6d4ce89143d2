"""Stepping a live environment in numbered states and actions."""

import math
import reprlib
from typing import Any

import numpy as np

from rlcli.engine.live import Result, Simulator
from rlcli.envs.gym.facts import facts_about
from rlcli.envs.gym.global_random import seed_globals
from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.rules import tick
from rlcli.model.mdp import Flags

_STEP_RETURNS = "step() must return (observation, reward, terminated, truncated, info)"


class GymSimulator:
    """The environment itself. Everything that it returns is checked."""

    def __init__(self, live: LiveEnv) -> None:
        self._source = live.source
        self.env, _ = live.source.make()
        self._encode = live.numbering.of(self.env.observation_space)[1]
        self._first_action = int(self.env.action_space.start)
        self._verdict = facts_about(self.env).verdict
        self._masked, self._actions = live.action_mask, int(self.env.action_space.n)
        self._seed: int | None = None
        self.state = 0
        self.mask: Flags | None = None
        self.marks_success = live.has_goal

    def seed(self, seed: int) -> None:
        """Seed the next reset only: seeding each would replay one episode."""
        self._seed = seed

    def reset(self) -> int:
        if self._seed is not None:
            seed_globals(self._seed)
        observation, info = self._source.reset(self.env, self._seed)
        self._seed = None
        if self._masked:
            self.mask = self._mask_in(info)
        self.state = self._encode(observation)
        return self.state

    def step(self, action: int) -> Result:
        result = self.env.step(action + self._first_action)
        try:
            observation, reward, terminated, truncated, info = result
            reward = float(reward)
        except (TypeError, ValueError):
            raise ValueError(f"{_STEP_RETURNS}, not {reprlib.repr(result)}") from None
        if not math.isfinite(reward):
            raise ValueError(f"it paid a reward of {reward}")
        self.state = state = self._encode(observation)
        if self._masked:
            self.mask = None if terminated else self._mask_in(info)
        if "is_success" in info:
            self.marks_success = True
        if not terminated:
            return state, reward, reward, False, truncated, False, False
        return state, reward, reward, True, truncated, *self._verdict(reward, info)

    def _mask_in(self, info: dict[str, Any]) -> Flags:
        mask = np.asarray(info.get("action_mask", ()), bool)
        if mask.shape != (self._actions,):
            raise ValueError(f'info["action_mask"] must hold {self._actions} flags, one an action')
        return mask


class Reshaped:
    """The task with a history, a horizon, shaping or a policy in charge."""

    def __init__(self, inner: GymSimulator, live: LiveEnv, seed: int) -> None:
        self._inner, self._live = inner, live
        self._rng = np.random.default_rng(seed)
        self._rows_a_step = len(live.names.rows) // (live.horizon or 1)
        self._past = self._time = self._row = 0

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
        state, reward, signal, terminated, *marks = self._inner.step(action)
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
        return self._row, reward, signal, terminated, marks[0], marks[1], marks[2]


def simulate(live: LiveEnv, inner: GymSimulator, seed: int) -> Simulator:
    """Start a fresh stream of episodes from Gymnasium's `reset(seed=seed)`."""
    inner.seed(seed)
    changed = live.history or live.horizon or live.shaping or live.policy is not None
    return Reshaped(inner, live, seed + 1) if changed else inner


def reset_seed(seed: int, purpose: int) -> int:
    """Gymnasium's seed for one of a trial's streams. Some environments take only 32 bits."""
    return int(np.random.SeedSequence([seed, purpose]).generate_state(1)[0] >> 1)
