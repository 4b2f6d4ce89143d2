"""The table `P` of a Gymnasium environment as a model, where it agrees with `step`."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from rlcli.envs.gym.facts import facts_about, is_bare
from rlcli.envs.gym.global_random import borrowed_globals
from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.gym.simulators import GymSimulator
from rlcli.envs.problem import Problem
from rlcli.errors import InputError
from rlcli.model.mdp import MDP, from_arrays

_FEWEST_CHECKS, _MOST_CHECKS = 20_000, 200_000
_EPISODE = 500
_START = -1  # Starting counts as one more (state, action) pair, which leads to the start states.

_Event = tuple[int, int, float, bool]  # the pair, next state, reward and whether it terminated
_Marks = tuple[bool, bool]  # success and failure


class _Disagreement(Exception):
    pass


@borrowed_globals()
def model_or_live(live: LiveEnv, env: Any) -> Problem:
    if not hasattr(env.unwrapped, "P"):
        return Problem(live=live, limit=live.limit)
    try:
        if not is_bare(env):
            raise _Disagreement("a wrapper may change what its table says")
        if not isinstance(env.observation_space, Discrete):
            raise _Disagreement("only a table over Discrete observations can be read")
        if live.action_mask:
            raise _Disagreement("its action masks are not in its table")
        try:
            mdp = table_model(live, env)
        except (InputError, LookupError, TypeError, ValueError) as error:
            raise _Disagreement(f"its table P cannot be read ({str(error).rstrip('.')})") from None
        return Problem(_checked_against_step(mdp, live), limit=live.limit)
    except _Disagreement as why:
        return Problem(live=live.because(str(why)), limit=live.limit)


def table_model(live: LiveEnv, env: Any, mask: Callable[[int], Any] | None = None) -> MDP:
    """States that end an episode are not absorbing in `P`: only the flag says that it is over."""
    inner, (states,) = env.unwrapped, live.names.states.axes
    actions, verdict = env.action_space, facts_about(env).verdict
    rows = [
        (number * actions.n + action, chance, states.index(int(target)), reward, done)
        for number, state in enumerate(states)
        for action in (np.flatnonzero(mask(number)).tolist() if mask else range(actions.n))
        for chance, target, reward, done in inner.P[state][action + actions.start]
    ]
    pair, chance, target, reward, done = map(np.array, zip(*rows, strict=True))
    success, failure = np.array([verdict(each, {}) for each in reward]).T & done.astype(bool)
    start = getattr(inner, "initial_state_distrib", None)
    if start is None:
        start = np.arange(len(states)) == states.index(live.source.reset(env, 0)[0])
    if len(start) != len(states):
        raise ValueError("initial_state_distrib does not cover the states")
    columns = {"probability": chance, "next_state": target, "reward": reward, "terminated": done}
    return from_arrays(live.names, start, pair, success=success, failure=failure, **columns)


def _checked_against_step(mdp: MDP, live: LiveEnv) -> MDP:
    """Walk the environment until every outcome in reach has come up, about as often as it should.

    The result has the successes and failures that the walk was told of.
    """
    from rlcli.exact.bellman import Dynamics
    from rlcli.exact.graph import steps_from

    pairs = mdp.each_outcome(np.arange(mdp.legal.size).reshape(mdp.legal.shape))
    columns = pairs, mdp.next_state, mdp.reward, mdp.terminated
    keys = list(zip(*(column.tolist() for column in columns), strict=True))
    in_reach = np.isfinite(steps_from(Dynamics.of(mdp), mdp.start > 0))[pairs // mdp.n_actions]
    chances: Counter[Any] = Counter()
    for outcome in np.flatnonzero(in_reach):
        chances[keys[outcome]] += mdp.probability[outcome]
    for state in np.flatnonzero(mdp.start).tolist():
        chances[_START, state, 0.0, False] = mdp.start[state]

    seen, marks = _walk(live, mdp.n_actions, set(chances))
    tries: Counter[int] = Counter()
    for key, count in seen.items():
        tries[key[0]] += count
    for key, chance in chances.items():
        expected = tries[key[0]] * chance
        if abs(seen[key] - expected) > 5 * np.sqrt(expected * max(1 - chance, 0)) + 3:
            raise _Disagreement("step() has other probabilities than its table")
    success, failure = np.array([marks.get(key, (False, False)) for key in keys]).T
    return replace(mdp, success=success.copy(), failure=failure.copy())


def _walk(
    live: LiveEnv, n_actions: int, possible: set[_Event]
) -> tuple[Counter[_Event], dict[_Event, _Marks]]:
    seen: Counter[_Event] = Counter()
    marks = {}
    for step, (event, mark, truncated) in enumerate(_random_play(live, n_actions)):
        if truncated:
            raise _Disagreement("it cuts episodes short, which its table cannot say")
        if event not in possible:
            raise _Disagreement("step() does things that are not in its table")
        seen[event] += 1
        marks[event] = mark
        if step >= _FEWEST_CHECKS and len(seen) == len(possible):
            return seen, marks
    raise _Disagreement("not all of its table could be checked against step()")


def _random_play(live: LiveEnv, n_actions: int) -> Iterator[tuple[_Event, _Marks, bool]]:
    """What happened at each step, how it was marked, and whether it was cut short."""
    actions = np.random.default_rng(0).integers(n_actions, size=_MOST_CHECKS).tolist()
    try:
        simulator = GymSimulator(live)
        simulator.seed(0)
        with simulator.env:
            steps_left = 0
            for action in actions:
                if not steps_left:
                    yield (_START, simulator.reset(), 0.0, False), (False, False), False
                    steps_left = _EPISODE
                pair = simulator.state * n_actions + action
                state, reward, _, terminated, truncated, success, failure = simulator.step(action)
                yield (pair, state, reward, terminated), (success, failure), truncated
                steps_left = 0 if terminated else steps_left - 1
    except Exception as error:
        raise InputError(f"stepping the environment failed. {live.source.explain(error)}") from None
