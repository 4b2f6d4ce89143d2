"""What γ 1 needs beyond the usual iterations.

Without discounting, a cycle can pay without bound, a trap can cost without bound, and circling for
free can tie with going to the goal.
"""

from collections.abc import Callable

import numpy as np

from rlcli.errors import NoFiniteValue
from rlcli.exact import graph
from rlcli.exact.bellman import Dynamics, pairs_of
from rlcli.jit import frozen
from rlcli.mdp.model import MDP, Flags, Floats, Ints


def no_value(mdp: MDP, cause: str) -> NoFiniteValue:
    """A model with one action is the chain of a given policy, where nothing is optimised."""
    missing = "optimum" if mdp.n_actions > 1 else "finite value"
    return NoFiniteValue(
        f"at gamma 1 there is no {missing}: {cause}. Use a gamma below 1, or a horizon."
    )


def with_resting(dynamics: Dynamics, may_rest: Flags) -> Dynamics:
    """Add a last action that ends the episode for nothing. It stands for circling for free."""
    states, actions = dynamics.reward.shape
    starts = np.column_stack(
        [dynamics.first[:-1].reshape(states, actions), dynamics.first[actions::actions]]
    )
    reward = np.column_stack([dynamics.reward, np.where(may_rest, 0.0, -np.inf)])
    return dynamics._replace(
        first=frozen(np.append(starts, dynamics.first[-1])), reward=frozen(reward)
    )


def free_forever(dynamics: Dynamics) -> Flags:
    """The states that are worth at least 0, since every step from them can be free."""
    free = dynamics.reward >= 0
    while True:
        inside = free.any(axis=1)
        staying = free & (graph.mean_next(dynamics, ~inside) == 0)
        if (staying == free).all():
            return np.asarray(inside)
        free = staying


def going_on_costs(dynamics: Dynamics) -> bool:
    """Whether each step of an endless episode has a cost. Sweeps then converge from any values."""
    endless = (dynamics.reward > -np.inf) & ~graph.may_end(dynamics)
    while (dynamics.reward[endless] >= 0).any():
        staying = endless & (graph.mean_next(dynamics, ~endless.any(axis=1)) == 0)
        if (staying == endless).all():
            return False
        endless = staying
    return True


def without_traps(dynamics: Dynamics) -> tuple[Dynamics, Flags]:
    """Forbid the actions that risk never ending. Also gives the states in which all do.

    Those may only rest, which keeps their values finite while the others are solved.
    """
    safe, steps = graph.sure_to_end(dynamics, dynamics.reward > -np.inf)
    trapped = np.isinf(steps)
    reward = np.where(safe, dynamics.reward, -np.inf)
    reward[trapped, -1] = 0
    return dynamics._replace(reward=frozen(reward)), trapped


def cycle_guard(dynamics: Dynamics, mdp: MDP) -> Callable[[Ints, Ints], Ints]:
    """For policy iteration: an improvement that never ends has found a cycle that pays."""

    def vet(old: Ints, new: Ints) -> Ints:
        taken = graph.only(dynamics, new)
        endless = np.isinf(graph.steps_to_end(dynamics, taken))
        if not endless.any():
            return new
        pays = dynamics.reward.ravel()[pairs_of(dynamics, new)] > 0
        recurs = graph.recurrent_classes(graph.links(dynamics, taken)) >= 0
        if (paying := endless & recurs & pays).any():
            state = mdp.describe(int(paying.argmax()))
            raise no_value(mdp, f"a cycle through state '{state}' pays for ever")
        return np.where(endless, old, new)  # Only rounding made that cycle look better.

    return vet


def made_to_end(dynamics: Dynamics, policy: Ints) -> Ints:
    """The policy, changed only where it might never end."""
    _, steps = graph.sure_to_end(dynamics, graph.only(dynamics, policy))
    return np.where(
        np.isfinite(steps), policy, graph.ending_policy(dynamics, dynamics.reward > -np.inf)
    )


def best_that_ends(dynamics: Dynamics, resting: Dynamics, best: Flags) -> tuple[Ints, Flags]:
    """A policy of best actions that ends wherever one can, and the states from which it does.

    `best` has a column for resting, which the policy takes only as any other of its best actions.
    """
    policy = graph.ending_policy(dynamics, best[:, :-1])
    ends = policy >= 0
    if not ends.all():
        policy = np.where(ends, policy, graph.ending_policy(resting, best))
        rests = (policy < 0) | (policy == dynamics.reward.shape[1])
        policy = np.where(
            rests, np.where(best[:, :-1], np.inf, dynamics.reward).argmax(axis=1), policy
        )
    return policy, ends


def error_bound(dynamics: Dynamics, values: Floats, residual: float) -> float | None:
    """If every step that may go on has a cost, values bound the steps left, and so the error."""
    goes_on = (graph.mean_next(dynamics, np.ones(len(values))) > 0) & (dynamics.reward > -np.inf)
    cost = -float(dynamics.reward[goes_on].max(initial=-np.inf))
    if cost <= 4 * residual:
        return None
    steps = 2 * ((max(dynamics.reward.max(), 0) - values.min()) / cost + 1)
    return float((residual + np.spacing(np.abs(values).max())) * steps)
