"""How much of the problem a log has seen."""

from typing import TypedDict

import numpy as np

from rlcli.mdp.model import Flags, Ints
from rlcli.mdp.names import Label
from rlcli.offline.dataset import FEW_SAMPLES, Dataset, Reading

_MOST_LISTED = 100


class SomeStates(TypedDict):
    count: int
    states: list[Label]  # the first of them


class Coverage(Reading):
    transitions: int
    episodes: int
    states: int
    states_acted_from: int
    actions: int
    pairs: int
    without_next_state: int
    last_rows_as_endings: int
    few_means_under: int
    few_samples: SomeStates  # of the policy's own choice
    single_action: SomeStates
    never_acted_from: SomeStates
    taken_as_endings: SomeStates
    lookalikes: list[str]


def coverage(dataset: Dataset, choices: Ints) -> Coverage:
    counts = dataset.counts
    samples = counts[np.arange(len(counts)), choices]
    inferred_endings = dataset.terminated & (not dataset.reading["marks_endings"])
    return {
        "transitions": len(dataset.state),
        "episodes": int(dataset.begins.sum()),
        "states": len(counts),
        "states_acted_from": int(dataset.acted.sum()),
        "actions": counts.shape[1],
        "pairs": int(np.count_nonzero(counts)),
        **dataset.reading,
        "without_next_state": int((~dataset.has_next & ~dataset.terminated).sum()),
        "last_rows_as_endings": int((~dataset.has_next & inferred_endings).sum()),
        "few_means_under": FEW_SAMPLES,
        "few_samples": _listed(dataset, dataset.acted & (samples < FEW_SAMPLES)),
        "single_action": _listed(dataset, np.count_nonzero(counts, axis=1) == 1),
        "never_acted_from": _listed(dataset, reached_by(dataset, dataset.unexplored)),
        "taken_as_endings": _listed(dataset, reached_by(dataset, inferred_endings)),
        "lookalikes": dataset.names.actions.lookalikes() or dataset.names.states.lookalikes(),
    }


def reached_by(dataset: Dataset, rows: Flags) -> Flags:
    """The states that these rows lead to."""
    return (
        np.bincount(
            dataset.next_state[rows & dataset.has_next], minlength=len(dataset.names.states)
        )
        > 0
    )


def _listed(dataset: Dataset, states: Flags) -> SomeStates:
    first = np.flatnonzero(states)[:_MOST_LISTED]
    return {"count": int(states.sum()), "states": [dataset.names.states[state] for state in first]}
