"""How much of the problem a log has seen."""

import unicodedata
from typing import Any

import numpy as np

from rlcli.model.mdp import Flags, Ints
from rlcli.model.names import Labels
from rlcli.offline.dataset import Log

FEW_SAMPLES = 5
_MOST_LISTED = 100


def coverage(log: Log, policy: Ints) -> dict[str, Any]:
    counts = log.counts
    samples = counts[np.arange(len(counts)), policy]
    inferred_endings = log.terminated & (not log.marks_endings)
    return {
        "transitions": len(log.state),
        "episodes": int(log.begins.sum()),
        "states": len(counts),
        "states_acted_from": int(log.acted.sum()),
        "actions": counts.shape[1],
        "pairs": int(np.count_nonzero(counts)),
        "marks_endings": log.marks_endings,
        "few_means_under": FEW_SAMPLES,
        "few_samples": _listed(log, log.acted & (samples < FEW_SAMPLES)),
        "single_action": _listed(log, np.count_nonzero(counts, axis=1) == 1),
        "never_acted_from": _listed(log, reached_by(log, log.unexplored)),
        "taken_as_endings": _listed(log, reached_by(log, inferred_endings)),
        "lookalikes": _lookalikes(log.names.actions) or _lookalikes(log.names.states),
    }


def reached_by(log: Log, rows: Flags) -> Flags:
    """The states that these rows lead to."""
    return np.bincount(log.next_state[rows], minlength=len(log.names.states)) > 0


def _listed(log: Log, states: Flags) -> dict[str, Any]:
    first = np.flatnonzero(states)[:_MOST_LISTED]
    return {"count": int(states.sum()), "states": [log.names.states[state] for state in first]}


def _lookalikes(labels: Labels) -> list[str]:
    """The first two labels that are probably one, typed in two ways."""
    first_like: dict[str, str] = {}
    for label in map(str, labels):
        look = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if first_like.setdefault(look, label) != label:
            return [first_like[look], label]
    return []
