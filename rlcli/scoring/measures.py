"""From the logbook of a batch to each seed's figures for training."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.config.schema import Config
from rlcli.model.mdp import MDP, Flags, Floats, Ints

_FINAL_EPISODES = 100
_DIVERGED = 1000  # times the largest value that any return could have


def training_scores(totals: NDArray[Any], returns: Floats) -> dict[str, NDArray[Any]]:
    counts = totals["episodes"]
    ends = np.cumsum(counts)
    return {
        "train_return": _means(returns, ends, counts),
        "final_return": _means(returns, ends, np.minimum(counts, _FINAL_EPISODES)),
    } | {name: totals[name] for name in ("steps", "failures", "episodes", "cut", "rewarded")}


def _means(values: Floats, ends: Ints, counts: Ints) -> Floats:
    """Each seed is summed by itself, so that its neighbours cannot change its last bits."""
    means, some = np.full(len(counts), np.nan), counts > 0
    if some.any():
        edges = np.column_stack([ends - counts, ends])[some].ravel()[:-1]
        means[some] = np.add.reduceat(values, edges)[::2] / counts[some]
    return means


def value_ceiling(mdp: MDP | None, config: Config) -> float:
    """A value past this has diverged. Without a model, only overflow can show that."""
    if mdp is None:
        return float(np.finfo(float).max)
    parts = (mdp.reward, mdp.bonus, mdp.noise)
    reward = sum(max(float(part.max()), -float(part.min())) for part in parts if part is not None)
    if config.gamma < 1:
        steps = 1 / (1 - config.gamma)
    else:
        steps = config.steps or (config.episodes or 0) * (config.max_steps or 0)
    return min(_DIVERGED * (1 + abs(config.initial_q) + reward * steps), float(np.finfo(float).max))


def mark_diverged(q_tables: Floats, allowed: Flags, ceiling: float) -> Flags:
    """Also turns a legal action's -inf into NaN, since -inf means illegal."""
    in_range = np.abs(q_tables) <= ceiling  # In a sound table, just the legal actions are.
    diverged = np.asarray((in_range != allowed).any(axis=(1, 2)))
    for seed in np.flatnonzero(diverged):
        q = q_tables[seed]
        q[allowed & np.isneginf(q)] = np.nan
    return diverged


def rms_error(values: NDArray[Any], mdp: MDP, true_values: Floats) -> Floats:
    """`values` has a last axis of Q-table rows."""
    known = ~np.isnan(true_values)
    with np.errstate(all="ignore"):
        errors = np.ascontiguousarray(values[..., mdp.row_of[known]] - true_values[known])
        rms = np.sqrt((errors**2).mean(axis=-1))
    return np.where(np.isnan(rms), np.inf, rms)


def as_records(columns: dict[str, NDArray[Any]]) -> NDArray[Any]:
    records = np.zeros(len(columns["seed"]), [(name, each.dtype) for name, each in columns.items()])
    for name, each in columns.items():
        records[name] = each
    return records
