"""The table `P` of a Gymnasium environment as a model, where it agrees with `step`."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from rlcli.envs.gym.calls import resetter
from rlcli.envs.gym.facts import facts_about
from rlcli.envs.gym.global_random import borrowed_globals
from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.gym.simulators import GymSimulator
from rlcli.envs.gym.spaces import space_of
from rlcli.envs.gym.wrappers import innermost, is_bare
from rlcli.envs.problem import Problem
from rlcli.errors import InputError
from rlcli.mdp.model import MDP, Flags, from_arrays

_FEWEST_CHECKS, _MOST_CHECKS = 20_000, 200_000
_EPISODE = 500
_RESETS = 2000
_START = -1  # Starting counts as one more (state, action) pair, which leads to the start states.

_Event = tuple[int, int, float, bool]  # the pair, next state, reward and whether it terminated
_Marks = tuple[bool, bool]  # success and failure


class _Disagreement(Exception):
    pass


@borrowed_globals()
def model_or_live(live: LiveEnv, env: Any) -> Problem:
    if not hasattr(innermost(env), "P"):
        return Problem(live=live, limit=live.limit)
    try:
        if not is_bare(env):
            raise _Disagreement("a wrapper may change what its table says")
        if not isinstance(space_of(env), Discrete):
            raise _Disagreement("only a table over Discrete observations can be read")
        if live.action_mask:
            raise _Disagreement("its action masks are not in its table")
        try:
            mdp = table_model(live, env)
        except (InputError, LookupError, TypeError, ValueError) as error:
            raise _Disagreement(f"its table P cannot be read ({str(error).rstrip('.')})") from None
        return Problem(_checked_against_step(_with_endings(mdp), live), limit=live.limit)
    except _Disagreement as why:
        return Problem(live=live.because(str(why)), limit=live.limit)


def table_model(live: LiveEnv, env: Any, mask: Callable[[int], Any] | None = None) -> MDP:
    """States that end an episode are not absorbing in `P`: only the flag says that it is over."""
    inner, (states,) = innermost(env), live.names.states.axes
    actions, verdict = env.action_space, facts_about(env).verdict
    rows = [
        (number * actions.n + action, chance, states.index(int(target)), reward, done)
        for number, state in enumerate(states)
        for action in (np.flatnonzero(mask(number)).tolist() if mask else range(actions.n))
        for chance, target, reward, done in inner.P[state][action + actions.start]
    ]
    pair, chance, target, reward, done = map(np.array, zip(*rows, strict=True))
    marks = [verdict(env, *each, {}) for each in zip(target, reward, strict=True)]
    success, failure = np.array(marks).T & done.astype(bool)
    start = getattr(inner, "initial_state_distrib", None)
    if start is None:
        reset = resetter(env, live.source.options)
        met = [states.index(reset(None if n else 0)[0]) for n in range(_RESETS)]
        start = np.isin(np.arange(len(states)), met) / len(set(met))
    if len(start) != len(states):
        raise ValueError("initial_state_distrib does not cover the states")
    columns = {"probability": chance, "next_state": target, "reward": reward, "terminated": done}
    return from_arrays(live.names, start, pair, success=success, failure=failure, **columns)


def _in_reach(mdp: MDP) -> Flags:
    from rlcli.exact.bellman import Dynamics
    from rlcli.exact.graph import steps_from

    return np.isfinite(steps_from(Dynamics.of(mdp), mdp.start > 0))


def _with_endings(mdp: MDP) -> MDP:
    """A state that is reached only by ending has no actions, whatever `P` lists for it."""
    in_reach, sources = _in_reach(mdp), mdp.sources()
    ending = np.zeros(mdp.n_states, bool)
    ending[mdp.next_state[in_reach[sources]]] = True
    ending &= ~in_reach
    kept = np.flatnonzero(~ending[sources])
    ended = replace(mdp, terminated=mdp.terminated | ending[mdp.next_state])
    first = np.searchsorted(kept, mdp.first).astype(np.int32)
    return replace(mdp, first=first, **ended.outcomes(kept))


def _checked_against_step(mdp: MDP, live: LiveEnv) -> MDP:
    """Walk the environment until every outcome in reach has come up, about as often as it should.

    The result has the successes and failures that the walk was told of.
    """
    pairs = mdp.each_outcome(np.arange(mdp.legal.size).reshape(mdp.legal.shape))
    columns = pairs, mdp.next_state, mdp.reward, mdp.terminated
    keys = list(zip(*(column.tolist() for column in columns), strict=True))
    in_reach = _in_reach(mdp)[pairs // mdp.n_actions]
    chances: Counter[Any] = Counter()
    for outcome in np.flatnonzero(in_reach):
        chances[keys[outcome]] += mdp.probability[outcome]
    for state in np.flatnonzero(mdp.start).tolist():
        chances[_START, state, 0.0, False] = mdp.start[state]

    seen, marks = _walk(live, mdp, set(chances))
    tries: Counter[int] = Counter()
    for key, count in seen.items():
        tries[key[0]] += count
    for key, chance in chances.items():
        expected = tries[key[0]] * chance
        if abs(seen[key] - expected) > 5 * np.sqrt(expected * max(1 - chance, 0)) + 3:
            if key[0] == _START:
                raise _Disagreement("it does not give its starts' chances in initial_state_distrib")
            raise _Disagreement("step() has other probabilities than its table")
    success, failure = np.array([marks.get(key, (False, False)) for key in keys]).T & mdp.terminated
    return replace(mdp, success=success.copy(), failure=failure.copy())


def _walk(
    live: LiveEnv, mdp: MDP, possible: set[_Event]
) -> tuple[Counter[_Event], dict[_Event, _Marks]]:
    seen: Counter[_Event] = Counter()
    marks = {}
    for step, (event, mark, truncated) in enumerate(_random_play(live, mdp)):
        if truncated:
            raise _Disagreement("it cuts episodes short, which its table cannot say")
        if live.limit and mark[0] and not event[3]:
            raise _Disagreement("it has successes that end nothing, which its table cannot say")
        if event not in possible:
            raise _Disagreement("step() does things that are not in its table")
        seen[event] += 1
        marks[event] = mark
        if step >= _FEWEST_CHECKS and len(seen) == len(possible):
            return seen, marks
    raise _Disagreement("not all of its table could be checked against step()")


def _random_play(live: LiveEnv, mdp: MDP) -> Iterator[tuple[_Event, _Marks, bool]]:
    """What happened at each step, how it was marked, and whether it was cut short.

    The first episode lasts as long as it can, to meet any limit that the environment keeps.
    """
    draws = np.random.default_rng(1).random(_MOST_CHECKS).tolist()  # The environment has seed 0.
    safest = [np.flatnonzero(risk == risk.min()).tolist() for risk in mdp.expected(mdp.terminated)]
    try:
        with GymSimulator(live) as simulator:
            simulator.seed(0)
            steps_left = episodes = 0
            for draw in draws:
                if not steps_left:
                    yield (_START, simulator.reset(), 0.0, False), (False, False), False
                    episodes += 1
                    steps_left = _FEWEST_CHECKS // 2 if episodes == 1 else _EPISODE
                choices = safest[simulator.state] if episodes == 1 else range(mdp.n_actions)
                action = choices[int(draw * len(choices))]
                pair = simulator.state * mdp.n_actions + action
                state, reward, _, terminated, truncated, success, failure = simulator.step(action)
                yield (pair, state, reward, terminated), (success, failure), truncated
                steps_left = 0 if terminated else steps_left - 1
    except Exception as error:
        raise InputError(f"stepping the environment failed. {live.source.explain(error)}") from None
