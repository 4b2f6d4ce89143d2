"""Changes to a task: other starts, a history, a horizon, shaped rewards."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.envs.problem import Problem
from rlcli.envs.rules import History, Shaping, tick
from rlcli.errors import InputError, located
from rlcli.mdp.instances import each_changed
from rlcli.mdp.model import MDP, Floats, Ints, observing, start_from
from rlcli.mdp.names import Labels


def with_starts(problem: Problem, train: Any, evaluate: Any, holdout: float | None) -> Problem:
    """Either of `train` and `evaluate` may be None, for the environment's own starts."""
    mdp = problem.mdp
    if mdp is None:
        raise InputError("a live environment chooses its own starts. This needs a model.")
    if holdout is None and problem.hidden:
        raise InputError("the agent cannot see all of the state, so a start cannot be named.")
    if holdout is None:
        familiar, fresh = (
            mdp.start if given is None else start_from(mdp.names, given)
            for given in (train, evaluate)
        )
    else:
        familiar, fresh = _held_out(mdp, holdout)
    if (stuck := ((familiar > 0) | (fresh > 0)) & ~mdp.acting).any():
        raise InputError(f"state {mdp.describe(int(stuck.argmax()))} has no actions to start with.")
    if problem.draw:
        return _changed(problem, partial(replace, start=fresh, train_start=familiar))
    earlier = mdp.earlier and mdp.earlier.changed(partial(replace, start=familiar))
    return replace(problem, mdp=replace(mdp, start=fresh, train_start=familiar, earlier=earlier))


def with_training_start(problem: Problem, chances: Floats) -> Problem:
    return _changed(problem, partial(replace, train_start=chances))


def _held_out(mdp: MDP, share: float) -> tuple[Floats, Floats]:
    """Split the start states, or if there is just one, all states that can be reached."""
    weights = mdp.start
    if np.count_nonzero(weights) == 1:
        from rlcli.exact.bellman import Dynamics
        from rlcli.exact.reach import steps_from

        weights = 1.0 * np.isfinite(steps_from(Dynamics.of(mdp), mdp.start > 0))
    # NumPy promises never to change RandomState, so a saved config keeps its meaning.
    states = np.random.RandomState(0).permutation(np.flatnonzero(weights))
    if len(states) < 2:
        raise InputError("there is only one state to start from.")
    held = np.isin(
        np.arange(mdp.n_states), states[: np.clip(round(share * len(states)), 1, len(states) - 1)]
    )
    return weights * ~held / weights[~held].sum(), weights * held / weights[held].sum()


def _changed(problem: Problem, change: Callable[[MDP], MDP], **live: Any) -> Problem:
    """Change a model's arrays now, or give a live environment the rules to apply as it steps."""
    if (mdp := problem.mdp) is None:
        return replace(problem, live=problem.live and replace(problem.live, **live))
    earlier = mdp.earlier and mdp.earlier.changed(change)
    draw = problem.draw and partial(each_changed, problem.draw, change)
    return replace(problem, mdp=replace(change(mdp), earlier=earlier), draw=draw)


def with_history(problem: Problem, length: int) -> Problem:
    problem.require_one_instance("the pasts that can happen")
    rows = problem.names.rows
    history, pasts = History(len(rows), length), (("-", *rows),) * (length - 1)
    if problem.live:
        limits.at_most(limits.STATES, (len(rows) + 1) ** (length - 1) * len(rows), "histories")
    labels = Labels(pasts + (rows.axes if problem.live else (tuple(rows),)))
    names = replace(problem.names, observations=labels)
    return _changed(problem, partial(_remembering, history, labels), history=history, names=names)


def _remembering(history: History, labels: Labels, mdp: MDP) -> MDP:
    """States become (what was seen before, the state), for those that can happen."""
    if mdp.earlier:
        raise InputError("an environment that changes cannot have one.")
    row_of, target, ends = mdp.row_of.tolist(), mdp.next_state.tolist(), mdp.terminated.tolist()
    first = mdp.first[:: mdp.n_actions].tolist()
    starts = np.flatnonzero(mdp.start + mdp.training_start)
    found = [(0, state) for state in starts.tolist()]
    number_of = {each: number for number, each in enumerate(found)}
    next_state = []
    for number, (past, state) in enumerate(found):
        if number % 2**14 == 0:
            limits.at_most(limits.HISTORIES, len(found), "histories or more")
        later = history.after(past, row_of[state])
        for outcome in range(first[state], first[state + 1]):
            after = (later, target[outcome])
            if ends[outcome]:  # Nothing is done from here, so any history will do.
                after = (past, state) if target[outcome] == state else (0, target[outcome])
            if after not in number_of:
                number_of[after] = len(found)
                found.append(after)
            next_state.append(number_of[after])

    seen = [labels[past * history.rows + row_of[state]] for past, state in found]
    copied = _copies(mdp, np.array([state for _, state in found]), len(starts))
    return observing(replace(copied, next_state=np.array(next_state, np.int32)), seen)


def with_horizon(problem: Problem, steps: int) -> Problem:
    """The agent sees the steps left, and the last one terminates."""
    rows = problem.names.rows
    limits.at_most(limits.STATES, steps * len(rows), "states with the steps left")
    names = replace(problem.names, observations=rows.at_each("steps_left", range(steps, 0, -1)))

    def timed(mdp: MDP) -> MDP:
        size = mdp.n_states
        limits.check_model(steps * size, mdp.n_actions, steps * len(mdp.reward))
        copied = _copies(mdp, np.tile(np.arange(size), steps), size)
        time = np.repeat(np.arange(steps), len(mdp.reward))
        later, is_last = tick(time, steps)
        # An ending with no state of its own points back at its source, so it keeps its time.
        next_state = np.where(copied.terminated, time, later) * size + copied.next_state
        return replace(
            copied,
            names=names,
            next_state=next_state.astype(np.int32),
            terminated=copied.terminated | is_last,
            observed=(np.arange(steps)[:, None] * len(rows) + mdp.row_of).astype(np.int32).ravel(),
        )

    return replace(_changed(problem, timed, horizon=steps, names=names), limit=steps)


def _copies(mdp: MDP, originals: Ints, may_start: int) -> MDP:
    """A model whose states copy these, with `next_state` yet to be set.

    Only the first `may_start` copies keep their chance of being the start.
    """
    counts = np.diff(mdp.first).reshape(mdp.legal.shape)[originals]
    first = np.append(0, np.cumsum(counts)).astype(np.int32)
    shift = mdp.first[originals * mdp.n_actions] - first[: -1 : mdp.n_actions]
    outcomes = np.arange(first[-1]) + np.repeat(shift, counts.sum(axis=1))
    starting = np.arange(len(originals)) < may_start
    return replace(
        mdp,
        first=first,
        start=mdp.start[originals] * starting,
        train_start=None if mdp.train_start is None else mdp.train_start[originals] * starting,
        origin=mdp.name_of[originals].astype(np.int32),
        **mdp.outcomes(outcomes),
    )


def with_shaping(
    problem: Problem,
    bonuses: Mapping[Any, Mapping[Any, float]],
    potentials: Mapping[Any, float],
    gamma: float,
) -> Problem:
    names = problem.names
    bonus = np.zeros((len(names.states), len(names.actions)))
    shaping = Shaping(bonus, np.zeros(len(bonus)), gamma)
    with located("bonus"):
        for state, by_action in bonuses.items():
            for action, extra in by_action.items():
                bonus[names.state(state), names.action(action)] = extra
    with located("potential"):
        for state, value in potentials.items():
            shaping.potential[names.state(state)] = value

    def shaped(mdp: MDP) -> MDP:
        named = mdp.name_of
        pairs = named[mdp.sources()], mdp.each_outcome(np.arange(mdp.n_actions))
        return replace(mdp, bonus=shaping.extra(*pairs, named[mdp.next_state], mdp.terminated))

    return _changed(problem, shaped, shaping=shaping)


def following(problem: Problem, policy: Floats) -> Problem:
    """Put a policy [row, action] in charge, which leaves the agent one action: to follow it."""
    names = replace(problem.names, actions=Labels.of(["policy"]))
    return _changed(problem, lambda mdp: mdp.under(policy[mdp.row_of]), policy=policy, names=names)
