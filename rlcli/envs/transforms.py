"""Changes to a task: other starts, a history, a horizon, shaped rewards."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.envs.problem import Problem
from rlcli.errors import InputError, located
from rlcli.model.mdp import MDP, Floats, Ints, start_from
from rlcli.model.names import Labels, Names

_BEFORE_START = "-"


def with_starts(problem: Problem, train: Any, evaluate: Any, holdout: float | None) -> Problem:
    """Either of `train` and `evaluate` may be None, for the environment's own starts."""
    mdp = problem.mdp
    if mdp is None:
        raise InputError("a live environment chooses its own starts. This needs a model.")
    if holdout is None:
        familiar, fresh = (
            mdp.start if given is None else start_from(mdp.names, given)
            for given in (train, evaluate)
        )
    else:
        familiar, fresh = _held_out(mdp, holdout)
    if (stuck := ((familiar > 0) | (fresh > 0)) & ~mdp.acting).any():
        raise InputError(f"state {mdp.describe(int(stuck.argmax()))} has no actions to start with.")
    earlier = mdp.earlier and (mdp.earlier[0], replace(mdp.earlier[1], start=familiar))
    return replace(problem, mdp=replace(mdp, start=fresh, train_start=familiar, earlier=earlier))


def _held_out(mdp: MDP, share: float) -> tuple[Floats, Floats]:
    """Split the start states, or if there is just one, all states that can be reached."""
    weights = mdp.start
    if np.count_nonzero(weights) == 1:
        from rlcli.exact.bellman import Dynamics
        from rlcli.exact.graph import steps_from

        weights = 1.0 * np.isfinite(steps_from(Dynamics.of(mdp), mdp.start > 0))
    # NumPy promises never to change RandomState, so a saved config keeps its meaning.
    states = np.random.RandomState(0).permutation(np.flatnonzero(weights))
    if len(states) < 2:
        raise InputError("there is only one state to start from.")
    held = np.isin(
        np.arange(mdp.n_states), states[: np.clip(round(share * len(states)), 1, len(states) - 1)]
    )
    return weights * ~held / weights[~held].sum(), weights * held / weights[held].sum()


def with_history(problem: Problem, length: int) -> Problem:
    if problem.live:
        names = problem.names
        past = (_BEFORE_START, *names.states)
        rows = Labels((past,) * (length - 1) + names.states.axes)
        limits.at_most(limits.STATES, len(past) ** (length - 1) * len(names.states), "histories")
        return replace(
            problem,
            live=replace(problem.live, history=length, names=replace(names, observations=rows)),
        )
    assert problem.mdp is not None
    return replace(problem, mdp=_remembering(problem.mdp, length))


def _remembering(mdp: MDP, length: int) -> MDP:
    """States become (what was seen before, the state), for those that can happen."""
    if mdp.earlier:
        raise InputError("an environment that changes cannot have one.")
    row_of, target, ends = mdp.row_of.tolist(), mdp.next_state.tolist(), mdp.terminated.tolist()
    first = mdp.first[:: mdp.n_actions].tolist()
    starts = np.flatnonzero(
        mdp.start + (0 if mdp.train_start is None else mdp.train_start)
    ).tolist()
    found = [((-1,) * (length - 1), state) for state in starts]
    number_of = {each: number for number, each in enumerate(found)}
    next_state = []
    for number, (past, state) in enumerate(found):
        if number % 2**14 == 0:
            limits.at_most(limits.HISTORIES, len(found), "histories or more")
        later = (*past[1:], row_of[state])
        for outcome in range(first[state], first[state + 1]):
            after = (later, target[outcome])
            if ends[outcome] and target[outcome] == state:
                after = (past, state)
            elif ends[outcome]:  # Nothing is done from here, so any history will do.
                after = ((-1,) * (length - 1), target[outcome])
            if after not in number_of:
                number_of[after] = len(found)
                found.append(after)
            next_state.append(number_of[after])

    labels = [*mdp.names.rows, _BEFORE_START]
    seen = [
        f"({', '.join(str(labels[row]) for row in (*past, row_of[state]))})"
        for past, state in found
    ]
    rows = {label: row for row, label in enumerate(dict.fromkeys(seen))}
    copied = _copies(mdp, np.array([state for _, state in found]), len(starts))
    return replace(
        copied,
        names=replace(mdp.names, observations=Labels.of(list(rows))),
        next_state=np.array(next_state, np.int32),
        observed=np.array([rows[label] for label in seen], np.int32),
    )


def with_horizon(problem: Problem, steps: int) -> Problem:
    """The agent sees the steps left, and the last one terminates."""
    names = problem.names
    limits.at_most(limits.STATES, steps * len(names.rows), "states with the steps left")
    names = replace(names, observations=Labels((range(steps, 0, -1), *names.rows.axes)))
    if problem.live:
        return replace(problem, live=replace(problem.live, horizon=steps, names=names), limit=steps)
    assert problem.mdp is not None
    return replace(problem, mdp=_timed(problem.mdp, steps, names), limit=steps)


def _timed(mdp: MDP, steps: int, names: Names) -> MDP:
    size = mdp.n_states
    limits.check_model(steps * size, mdp.n_actions, steps * len(mdp.reward))
    timed = _copies(mdp, np.tile(np.arange(size), steps), size)
    time = np.repeat(np.arange(steps), len(mdp.reward))
    # An ending keeps its time, so one that has no state of its own stays so.
    next_time = np.where(timed.terminated, time, (time + 1) % steps)
    return replace(
        timed,
        names=names,
        next_state=(next_time * size + timed.next_state).astype(np.int32),
        terminated=timed.terminated | (time == steps - 1),
        observed=(np.arange(steps)[:, None] * len(mdp.names.rows) + mdp.row_of)
        .astype(np.int32)
        .ravel(),
        earlier=mdp.earlier and (mdp.earlier[0], _timed(mdp.earlier[1], steps, names)),
    )


def _copies(mdp: MDP, originals: Ints, may_start: int) -> MDP:
    """A model whose states copy these, with `next_state` yet to be set. The first few start."""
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
        origin=(originals if mdp.origin is None else mdp.origin[originals]).astype(np.int32),
        **mdp.outcomes(outcomes),
    )


def with_shaping(
    problem: Problem,
    bonuses: Mapping[Any, Mapping[Any, float]],
    potentials: Mapping[Any, float],
    gamma: float,
) -> Problem:
    """Add a bonus for some actions, and γΦ(s′) − Φ(s) with Φ 0 on termination."""
    names = problem.names
    bonus, potential = (
        np.zeros((len(names.states), len(names.actions))),
        np.zeros(len(names.states)),
    )
    with located("bonus"):
        for state, by_action in bonuses.items():
            for action, extra in by_action.items():
                bonus[names.state(state), names.action(action)] = extra
    with located("potential"):
        for state, value in potentials.items():
            potential[names.state(state)] = value
    if problem.live:
        return replace(
            problem, live=replace(problem.live, bonus=bonus, potential=potential, gamma=gamma)
        )

    def shaped(mdp: MDP) -> MDP:
        origin = slice(None) if mdp.origin is None else mdp.origin
        later = np.where(mdp.terminated, 0.0, gamma * potential[origin][mdp.next_state])
        extra = mdp.each_outcome(bonus[origin] - potential[origin, None]) + later
        return replace(
            mdp, bonus=extra, earlier=mdp.earlier and (mdp.earlier[0], shaped(mdp.earlier[1]))
        )

    assert problem.mdp is not None
    return replace(problem, mdp=shaped(problem.mdp))


def following(problem: Problem, policy: Floats) -> Problem:
    """Put a policy [row, action] in charge, which leaves the agent one action: to follow it."""
    if problem.live:
        names = replace(problem.names, actions=Labels.of(["policy"]))
        return replace(problem, live=replace(problem.live, policy=policy, names=names))
    assert problem.mdp is not None
    return replace(problem, mdp=problem.mdp.under(policy[problem.mdp.row_of]))
