"""How much of the problem a log has seen."""

from typing import TypedDict

import numpy as np

from rlcli.mdp.model import Flags, Ints
from rlcli.mdp.names import Label
from rlcli.offline.dataset import FEW_SAMPLES, Dataset, Reading

_MOST_LISTED = 100
_CLEAR = 4  # standard errors


class SomeStates(TypedDict):
    count: int
    states: list[Label]  # the first of them


class OddPropensities(TypedDict):
    """An action whose rows, each counted 1 / propensity times, stand for too many or too few."""

    action: Label
    stand_for: float
    expected: int


class Coverage(Reading):
    transitions: int
    episodes: int
    states: int
    states_acted_from: int
    actions: int
    pairs: int
    endings: int
    without_next_state: int  # rows with no ending either
    into_the_unknown: int  # those of them whose pair never shows a next state
    last_rows_as_endings: int
    few_means_under: int
    few_samples: SomeStates  # of the policy's own choice
    single_action: SomeStates
    never_acted_from: SomeStates
    taken_as_endings: SomeStates
    lookalikes: list[str]
    is_weighted: bool  # the propensities foretell outcomes, so the model weights its rows
    odd_propensities: OddPropensities | None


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
        "endings": int(np.count_nonzero(dataset.terminated)),
        "without_next_state": int((~dataset.has_next & ~dataset.terminated).sum()),
        "into_the_unknown": int((dataset.unexplored & ~dataset.has_next).sum()),
        "last_rows_as_endings": int((~dataset.has_next & inferred_endings).sum()),
        "few_means_under": FEW_SAMPLES,
        "few_samples": _listed(dataset, dataset.acted & (samples < FEW_SAMPLES)),
        "single_action": _listed(dataset, np.count_nonzero(counts, axis=1) == 1),
        "never_acted_from": _listed(dataset, reached_by(dataset, dataset.unexplored)),
        "taken_as_endings": _listed(dataset, reached_by(dataset, inferred_endings)),
        "lookalikes": dataset.names.actions.lookalikes() or dataset.names.states.lookalikes(),
        "is_weighted": dataset.weight is not None,
        "odd_propensities": _odd_propensities(dataset),
    }


def reached_by(dataset: Dataset, rows: Flags) -> Flags:
    """The states that these rows lead to."""
    reached = np.zeros(len(dataset.names.states), bool)
    reached[dataset.next_state[rows & dataset.has_next]] = True
    return reached


def _odd_propensities(dataset: Dataset) -> OddPropensities | None:
    """True propensities make an action's rows stand for all the rows in which it had a chance."""
    if (inverse := dataset.inverse_propensity) is None:
        return None
    stand_for = np.bincount(dataset.action, inverse)
    doubt = _CLEAR * np.sqrt(np.bincount(dataset.action, inverse**2))
    # It had a chance at most in every row, and at least in the states where it was taken.
    most, least = len(inverse), dataset.counts.sum(axis=1) @ (dataset.counts > 0)
    is_high, is_low = stand_for - doubt > 1.2 * most, stand_for + doubt < 0.8 * least
    if not (is_high | is_low).any():
        return None
    action = int((is_high | is_low).argmax())
    return {
        "action": dataset.names.actions[action],
        "stand_for": float(stand_for[action]),
        "expected": most if is_high[action] else int(least[action]),
    }


def _listed(dataset: Dataset, states: Flags) -> SomeStates:
    first = np.flatnonzero(states)[:_MOST_LISTED]
    return {"count": int(states.sum()), "states": [dataset.names.states[state] for state in first]}
