"""What γ 1 needs beyond the usual iterations.

Without discounting, a cycle can pay without bound, a trap can cost without bound, and circling for
free can tie with going to the goal.
"""

from collections.abc import Callable

import numpy as np

from rlcli.errors import NoFiniteValue
from rlcli.exact import graph
from rlcli.exact.bellman import Flow, pairs_of
from rlcli.jit import frozen
from rlcli.model.mdp import Flags, Floats, Ints


def with_resting(flow: Flow, may_rest: Flags) -> Flow:
    """Add a last action that ends the episode for nothing. It stands for circling for free."""
    states, actions = flow.reward.shape
    starts = np.column_stack(
        [flow.first[:-1].reshape(states, actions), flow.first[actions::actions]]
    )
    reward = np.column_stack([flow.reward, np.where(may_rest, 0.0, -np.inf)])
    return flow._replace(first=frozen(np.append(starts, flow.first[-1])), reward=frozen(reward))


def free_forever(flow: Flow) -> Flags:
    """The states that are worth at least 0, since every step from them can be free."""
    free = flow.reward >= 0
    while True:
        inside = free.any(axis=1)
        staying = free & (graph.mean_next(flow, ~inside) == 0)
        if (staying == free).all():
            return np.asarray(inside)
        free = staying


def without_traps(flow: Flow) -> tuple[Flow, Flags]:
    """Forbid actions that risk never ending. States where all do are returned, and rest."""
    safe, steps = graph.sure_to_end(flow, flow.reward > -np.inf)
    trapped = np.isinf(steps)
    reward = np.where(safe, flow.reward, -np.inf)
    reward[trapped, -1] = 0
    return flow._replace(reward=frozen(reward)), trapped


def cycle_guard(flow: Flow, describe: Callable[[int], str]) -> Callable[[Ints, Ints], Ints]:
    """For policy iteration: an improvement that never ends has found a cycle that pays."""

    def vet(old: Ints, new: Ints) -> Ints:
        endless = np.isinf(graph.steps_to_end(flow, graph.only(flow, new)))
        if not endless.any():
            return new
        pays = flow.reward.ravel()[pairs_of(flow, new)] > 0
        if (paying := graph.closed_cycles(flow, new, endless) & pays).any():
            raise NoFiniteValue(
                f"at gamma 1 there is no optimum: a cycle through state "
                f"'{describe(int(paying.argmax()))}' pays for ever. Use a gamma below 1, or a "
                "horizon."
            )
        return np.where(endless, old, new)  # Only rounding made that cycle look better.

    return vet


def made_to_end(flow: Flow, policy: Ints) -> Ints:
    """The policy, changed only where it might never end."""
    _, steps = graph.sure_to_end(flow, graph.only(flow, policy))
    return np.where(np.isfinite(steps), policy, graph.ending_policy(flow, flow.reward > -np.inf))


def best_that_ends(flow: Flow, resting: Flow, best: Flags) -> tuple[Ints, Flags]:
    """A policy of best actions that ends wherever one can, and the states from which it does.

    `best` has a column for resting, which the policy takes only as any other of its best actions.
    """
    policy = graph.ending_policy(flow, best[:, :-1])
    ends = policy >= 0
    if not ends.all():
        policy = np.where(ends, policy, graph.ending_policy(resting, best))
        rests = (policy < 0) | (policy == flow.reward.shape[1])
        policy = np.where(rests, np.where(best[:, :-1], np.inf, flow.reward).argmax(axis=1), policy)
    return policy, ends


def error_bound(flow: Flow, values: Floats, residual: float) -> float | None:
    """If every step that may go on has a cost, values bound the steps left, and so the error."""
    goes_on = (graph.mean_next(flow, np.ones(len(values))) > 0) & (flow.reward > -np.inf)
    cost = -float(flow.reward[goes_on].max(initial=-np.inf))
    if cost <= 4 * residual:
        return None
    steps = 2 * ((max(flow.reward.max(), 0) - values.min()) / cost + 1)
    return float((residual + np.spacing(np.abs(values).max())) * steps)
