"""Which states lead to which: what can be reached, and what can end."""

from typing import Any

import numpy as np
from scipy.sparse import csgraph, csr_array

from rlcli.exact.bellman import Dynamics, pairs_of
from rlcli.exact.reach import steps_from
from rlcli.jit import frozen
from rlcli.mdp.model import Flags, Floats, Ints

ROUNDING = 1e-13  # A smaller chance of ending cannot be told from none.


def matrix(dynamics: Dynamics) -> Any:
    """[pair, next state]: the chances of going on, as a sparse matrix over the same memory."""
    index = dynamics.next_state.view(np.int32), dynamics.first.view(np.int32)
    return csr_array((dynamics.weight, *index), shape=(dynamics.reward.size, len(dynamics.reward)))


def mean_next(dynamics: Dynamics, per_state: Any) -> Floats:
    """[state, action]: the mean of a quantity over next states, with 0 for an ending."""
    return np.asarray(matrix(dynamics) @ np.asarray(per_state, float)).reshape(
        dynamics.reward.shape
    )


def may_end(dynamics: Dynamics) -> Flags:
    """[state, action]"""
    return mean_next(dynamics, np.ones(len(dynamics.reward))) < 1 - ROUNDING


def only(dynamics: Dynamics, policy: Ints) -> Flags:
    """A policy as the set of pairs that it allows."""
    allowed = np.zeros(dynamics.reward.size, bool)
    allowed[pairs_of(dynamics, policy)] = True
    return allowed.reshape(dynamics.reward.shape)


def links(dynamics: Dynamics, allowed: Flags) -> Any:
    """[state, next state]: nonzero where an allowed action can lead."""
    pairs = np.flatnonzero(allowed).astype(np.int32)
    owners = np.append(0, np.cumsum(allowed.sum(axis=1))).astype(np.int32)
    return csr_array((np.ones(len(pairs)), pairs, owners), (len(allowed), allowed.size)) @ matrix(
        dynamics
    )


def distances(graph: Any, sources: Flags) -> Floats:
    """The fewest links from any of the sources to each state."""
    rows = graph.tocsr()
    first, target = (frozen(each, np.uint32) for each in (rows.indptr, rows.indices))
    unpaid = frozen(np.zeros((len(sources), 1)))
    return steps_from(Dynamics(first, target, frozen(rows.data != 0, float), unpaid), sources)


def steps_to_end(dynamics: Dynamics, allowed: Flags) -> Floats:
    """The fewest steps before one that may end the episode."""
    return distances(links(dynamics, allowed).T, (allowed & may_end(dynamics)).sum(axis=1) > 0)


def sure_to_end(dynamics: Dynamics, allowed: Flags) -> tuple[Flags, Floats]:
    """The allowed pairs after which an end is still certain, and `steps_to_end` by those alone."""
    while True:
        steps = steps_to_end(dynamics, allowed)
        safe = allowed & (mean_next(dynamics, np.isinf(steps)) == 0) & np.isfinite(steps)[:, None]
        if (safe == allowed).all():
            return safe, steps
        allowed = safe


def ending_policy(dynamics: Dynamics, allowed: Flags) -> Ints:
    """A policy of allowed actions that is sure to end, with -1 in states where there is none."""
    safe, steps = sure_to_end(dynamics, allowed)
    actions = dynamics.reward.shape[1]
    own_steps = np.repeat(steps, np.diff(dynamics.first[::actions]))
    closer = dynamics._replace(weight=dynamics.weight * (steps[dynamics.next_state] < own_steps))
    advances = safe & (may_end(dynamics) | (mean_next(closer, np.ones(len(steps))) > 0))
    left = np.where(advances, mean_next(dynamics, np.nan_to_num(steps + 1, posinf=0)), np.inf)
    return np.where(advances.any(axis=1), left.argmin(axis=1), -1)


def recurrent_classes(graph: Any) -> Ints:
    """A number for each set of states that lead to each other and nowhere else; -1 elsewhere."""
    _, component = csgraph.connected_components(graph, connection="strong")
    source, target = (component[states] for states in graph.nonzero())
    return np.where(np.isin(component, source[source != target]), -1, component)
