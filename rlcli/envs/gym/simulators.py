"""Stepping a live environment in numbered states and actions."""

import math
import reprlib
from typing import Any

import numpy as np

from rlcli.engine.live import Result, Simulator
from rlcli.envs.gym.facts import facts_about
from rlcli.envs.gym.global_random import seed_globals
from rlcli.envs.gym.live import LiveEnv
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
        self._states = len(live.names.states)
        self._pasts: int = (self._states + 1) ** (live.history - 1)
        self._past = self._time = self._row = 0

    @property
    def mask(self) -> Flags | None:
        return self._inner.mask if self._live.policy is None else None

    def reset(self) -> int:
        self._past = self._time = 0
        return self._see(self._inner.reset())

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
        self._time += 1
        terminated |= self._time == live.horizon
        if live.bonus is not None and live.potential is not None:
            later = 0.0 if terminated else live.gamma * live.potential[state]
            signal += live.bonus[before, action] + later - live.potential[before]
        self._past = (self._past * (self._states + 1) + before + 1) % self._pasts
        return self._see(state), reward, signal, terminated, truncated, success, failure

    def _see(self, state: int) -> int:
        time = self._time % self._live.horizon if self._live.horizon else 0
        self._row = (time * self._pasts + self._past) * self._states + state
        return self._row


def simulate(live: LiveEnv, inner: GymSimulator, seed: int) -> Simulator:
    """Start a fresh stream of episodes from Gymnasium's `reset(seed=seed)`."""
    inner.seed(seed)
    changes: tuple[Any, ...] = live.horizon, live.bonus, live.policy
    unchanged = live.history == 1 and all(change is None for change in changes)
    return inner if unchanged else Reshaped(inner, live, seed + 1)


def reset_seed(seed: int, purpose: int) -> int:
    """Gymnasium's seed for one of a trial's streams. Some environments take only 32 bits."""
    return int(np.random.SeedSequence([seed, purpose]).generate_state(1)[0] >> 1)
