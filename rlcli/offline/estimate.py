"""The model that a log's counts suggest, and how far the log can be trusted."""

from dataclasses import replace
from typing import Any

import numpy as np

from rlcli.mdp import MDP, Floats, Ints, from_arrays
from rlcli.offline.logs import Log

FEW_SAMPLES = 5
_LISTED = 100


def unknown_value(log: Log, gamma: float) -> float:
    """What a state that was never acted from is taken to be worth.

    If the log marks endings, this is none, so it gets the worst logged reward for ever: less than
    any known state. If the log marks no endings, such states are its endings.
    """
    if not log.marks_endings:
        return 0.0
    steps = (
        1 / (1 - gamma) if gamma < 1 else len(log.state) / log.begins.sum() + len(log.names.states)
    )
    return float(min(0.0, log.reward.min()) * steps)


def counted_model(log: Log, gamma: float) -> MDP:
    """Only logged actions are legal. A step into the unknown ends, with its value as a bonus."""
    states = len(log.names.states)
    keys = (log.pair * states + log.next_state) * 2 + log.terminated
    order = np.argsort(keys)
    keys = keys[order]
    firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    counts, sample = np.diff(firsts, append=len(keys)), order[firsts]
    pair, unexplored = log.pair[sample], log.unexplored[sample]
    mdp = from_arrays(
        log.names,
        np.bincount(log.state[log.begins], minlength=states) / log.begins.sum(),
        pair,
        probability=counts / log.counts.ravel()[pair],
        next_state=log.next_state[sample],
        reward=np.add.reduceat(log.reward[order], firsts) / counts,
        terminated=log.terminated[sample] | unexplored,
    )
    return (
        replace(mdp, bonus=unexplored * gamma * unknown_value(log, gamma))
        if unexplored.any()
        else mdp
    )


def doubting(mdp: MDP, counts: Ints, q: Floats, penalty: float) -> MDP:
    """Pull each pair's value towards the worst in the log, by the share penalty / √count.

    Subtracting a fixed amount instead would make every long way look worse than a quick failure.
    """
    known = q[mdp.legal]
    worst = known.min() - 0.01 * np.ptp(known)
    doubt = np.minimum(penalty / np.sqrt(np.maximum(counts, 1)), 0.999)
    pairs = np.flatnonzero(mdp.legal)
    pair = mdp.each_outcome(np.arange(mdp.legal.size).reshape(mdp.legal.shape))
    return from_arrays(
        mdp.names,
        mdp.start,
        np.append(pair, pairs),
        probability=np.append(mdp.probability * mdp.each_outcome(1 - doubt), doubt.ravel()[pairs]),
        next_state=np.append(mdp.next_state, pairs // mdp.n_actions),
        reward=np.append(
            mdp.reward + (0 if mdp.bonus is None else mdp.bonus), np.full(len(pairs), worst)
        ),
        terminated=np.append(mdp.terminated, np.ones(len(pairs), bool)),
    )


def behaviour(log: Log) -> Floats:
    """[state, action]: how often each action was taken."""
    return np.asarray(log.counts / np.maximum(log.counts.sum(axis=1, keepdims=True), 1))


def coverage(log: Log, policy: Ints) -> dict[str, Any]:
    counts, acted = log.counts, log.counts.any(axis=1)
    groups = {
        "few_samples": acted & (counts[np.arange(len(counts)), policy] < FEW_SAMPLES),
        "single_action": (counts > 0).sum(axis=1) == 1,
        "never_acted_from": np.bincount(log.next_state[log.unexplored], minlength=len(counts)) > 0,
    }
    return {
        "transitions": len(log.state),
        "episodes": int(log.begins.sum()),
        "states": len(counts),
        "states_acted_from": int(acted.sum()),
        "actions": counts.shape[1],
        "pairs": int(np.count_nonzero(counts)),
        "marks_endings": log.marks_endings,
        "few_means_under": FEW_SAMPLES,
    } | {
        name: {
            "count": int(members.sum()),
            "states": [log.names.states[s] for s in np.flatnonzero(members)[:_LISTED]],
        }
        for name, members in groups.items()
    }
