"""Telling values that have diverged from values that are merely large."""

import numpy as np

from rlcli.mdp.model import MDP, Flags, Floats

_DIVERGED = 1000  # times the largest value that any return could have
_LARGEST = float(np.finfo(float).max)


def value_ceiling(mdp: MDP | None, gamma: float, most_steps: int, first_value: float) -> float:
    """A value past this has diverged. Without a model, only overflow can show that."""
    if mdp is None:
        return _LARGEST
    parts = (mdp.reward, mdp.bonus, mdp.noise)
    reward = sum(max(float(part.max()), -float(part.min())) for part in parts if part is not None)
    steps = 1 / (1 - gamma) if gamma < 1 else most_steps
    return min(_DIVERGED * (1 + abs(first_value) + reward * steps), _LARGEST)


def mark_diverged(q_tables: Floats, allowed: Flags, ceiling: float) -> Flags:
    """Also turns a legal action's -inf into NaN, since -inf means illegal."""
    in_range = np.abs(q_tables) <= ceiling  # In a sound table, just the legal actions are.
    diverged = np.asarray((in_range != allowed).any(axis=(1, 2)))
    for seed in np.flatnonzero(diverged):
        q = q_tables[seed]
        q[allowed & np.isneginf(q)] = np.nan
    return diverged
