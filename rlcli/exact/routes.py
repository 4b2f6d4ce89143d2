"""The path to draw for a policy: where its moves lead when each has its likeliest outcome."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.jit import frozen, kernel
from rlcli.mdp.model import MDP, Flags, Floats, Ints
from rlcli.mdp.paths import END, FAILURE, GOAL, LIMIT, LOOP, NOWHERE, new_paths
from rlcli.mdp.policy import Policy


class _Model(NamedTuple):
    """The arrays of an MDP that the search reads."""

    first: Ints
    probability: Floats
    next_state: Ints
    terminated: Flags
    success: Flags
    failure: Flags
    row_of: Ints


def routes(mdp: MDP, policy: Policy, max_steps: int) -> NDArray[Any]:
    """One path for each of the policies, by its likeliest actions from the likeliest start.

    Where outcomes are equally likely, as on the slippery lake, it is the shortest way to the goal.
    """
    paths = new_paths(len(policy), min(max_steps, mdp.block))
    model = _Model(*(frozen(getattr(mdp, name)) for name in _Model._fields))
    work = np.zeros((4, mdp.n_states), np.int64)
    results = tuple(np.ascontiguousarray(paths[field]) for field in paths.dtype.names or ())
    rule = frozen(policy.choices, np.uint32)
    starts = frozen(mdp.start.argmax() + policy.blocks * mdp.block, np.int64)
    _search(model, mdp.n_actions, rule, starts, work, results)
    for field, result in zip(paths.dtype.names or (), results, strict=True):
        paths[field] = result
    if mdp.origin is not None:
        paths["states"] = np.where(paths["states"] == NOWHERE, NOWHERE, mdp.origin[paths["states"]])
    return paths


@kernel
def _search(
    model: _Model,
    n_actions: int,
    policies: Ints,
    starts: Ints,
    work: Ints,
    results: tuple[Any, ...],
) -> None:
    """Breadth first. The kinds of ending are numbered best first, so the lowest found is kept."""
    first, probability, next_state, terminated, success, failure, row_of = model
    steps, ends, states, actions = results
    for number in range(len(policies)):
        start = starts[number]
        queue, seen_by, parent, depth = work[0], work[1], work[2], work[3]
        # Each policy marks `seen_by` with its own number, so that it never needs clearing.
        queue[0], seen_by[start], depth[start] = start, number + 1, 0
        head, tail = 0, 1
        end, last_state, last_target = LOOP + 1, start, start
        while head < tail and end != GOAL:
            state = queue[head]
            head += 1
            pair = state * n_actions + policies[number, row_of[state]]
            likeliest = 0.0  # Staying in place counts only if nothing else can happen.
            for outcome in range(first[pair], first[pair + 1]):
                if terminated[outcome] or next_state[outcome] != state:
                    likeliest = max(likeliest, probability[outcome])
            for outcome in range(first[pair], first[pair + 1]):
                if probability[outcome] < likeliest * (1 - 1e-9):
                    continue
                target = int(next_state[outcome])
                if terminated[outcome]:
                    kind = GOAL if success[outcome] else FAILURE if failure[outcome] else END
                    target = NOWHERE if target == state else target
                elif seen_by[target] == number + 1:
                    kind = LOOP
                elif depth[state] + 1 == actions.shape[1]:
                    kind = LIMIT
                else:
                    queue[tail], seen_by[target] = target, number + 1
                    parent[target], depth[target] = state, depth[state] + 1
                    tail += 1
                    continue
                if kind < end or kind == end == LOOP:
                    end, last_state, last_target = kind, state, target

        # Write the path backwards from its end.
        steps[number], ends[number] = depth[last_state] + 1, end
        states[number, steps[number]] = last_target
        for step in range(steps[number] - 1, -1, -1):
            states[number, step] = last_state
            actions[number, step] = policies[number, row_of[last_state]]
            last_state = parent[last_state]
