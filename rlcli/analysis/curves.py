"""Learning curves: what happened in training, averaged over stretches of it and over seeds."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.analysis.statistics import t_quantile
from rlcli.model.mdp import Floats, Ints
from rlcli.store.run import Run

# More would change no line that can be drawn, and a huge run would be slow to show.
MOST_SEEDS = 1000
_MOST_EPISODES = 20_000_000


class Curve(NamedTuple):
    x: Floats
    unit: str  # "episode" or "step"
    by_seed: Floats  # [seed, point]; NaN where a seed finished no episode in that stretch

    @property
    def mean(self) -> Floats:
        return mean_of_known(self.by_seed, axis=0)

    @property
    def margin(self) -> Floats:
        """Half the width of the 95% interval; NaN for one seed."""
        counts = (~np.isnan(self.by_seed)).sum(axis=0)
        with np.errstate(all="ignore"):
            variance = np.nansum((self.by_seed - self.mean) ** 2, axis=0) / (counts - 1)
            freedom = np.where(counts > 1, counts - 1, np.nan)
            return np.asarray(t_quantile(freedom) * np.sqrt(variance / counts))


def mean_of_known(values: Floats, axis: int) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis))


def episode_curve(run: Run, field: str, points: int = 100) -> Curve:
    """`field` is reward, length or td_error."""
    longest = max(int(run.scores["episodes"].max()), 1)
    seeds = min(len(run.scores), MOST_SEEDS, max(_MOST_EPISODES // longest, 10))
    budget = run.settings.get("steps") or run.settings["episodes"]
    edges = np.unique(np.linspace(0, budget, points + 1).round().astype(np.int64))
    middles = (edges[:-1] + edges[1:] + 1) / 2
    if "episodes" in run.settings:
        values = run.array("episodes")[:seeds][field]
        sums = np.add.reduceat(values, edges[:-1], axis=1, dtype=float)
        return Curve(middles, "episode", sums / np.diff(edges))
    by_seed = [_by_step(run.episodes_of(position), field, edges) for position in range(seeds)]
    return Curve(middles, "step", np.array(by_seed))


def _by_step(episodes: NDArray[Any], field: str, edges: Ints) -> Floats:
    """An episode counts in the stretch of steps in which it ended."""
    stretch = np.searchsorted(edges, np.cumsum(episodes["length"], dtype=np.int64)) - 1
    sums = np.bincount(stretch, weights=episodes[field], minlength=len(edges) - 1)
    counts = np.bincount(stretch, minlength=len(edges) - 1)
    with np.errstate(all="ignore"):
        return np.asarray(sums / counts)


def error_curve(run: Run) -> Curve:
    """A prediction run's RMS error at each checkpoint."""
    unit = "step" if "steps" in run.settings else "episode"
    times = run.array("checkpoints")[:MOST_SEEDS][f"{unit}s"].mean(axis=0)
    x, distinct = np.unique(times, return_index=True)
    return Curve(x, unit, run.array("rms_errors")[:MOST_SEEDS, distinct])


def main_curve(run: Run, points: int = 100) -> tuple[str, Curve]:
    """What best shows the learning: the return, unless it never varies, as in a maze."""
    if run.has("rms_errors"):
        return "RMS error", error_curve(run)
    returns = episode_curve(run, "reward", points)
    known = returns.by_seed[~np.isnan(returns.by_seed)]
    if known.size and known.min() == known.max() != 0 and not run.scores["cut"].all():
        return "episode length", episode_curve(run, "length", points)
    return "return", returns


def attainable(run: Run) -> float | None:
    """The most that a training episode could earn on average, where that is known."""
    if run.metrics.get("train_start_return"):
        return None  # The saved optimum is from the held-out starts, where training never began.
    return run.optimal("greedy_return")


def useful_range(curves: list[Floats], also: list[float]) -> tuple[float, float]:
    """Limits for an axis that leave out the first wild values, which would flatten the rest."""
    known = [curve[np.isfinite(curve)] for curve in curves]
    every = np.concatenate([*known, also])
    if not every.size:
        return 0.0, 1.0
    later = np.concatenate([*(curve[len(curve) // 8 :] for curve in known), also])
    reach = max(1.5 * np.ptp(later), abs(np.median(later))) or np.inf
    low, high = max(every.min(), later.min() - reach), min(every.max(), later.max() + reach)
    return (float(low), float(high)) if low < high else (float(low) - 1, float(high) + 1)
