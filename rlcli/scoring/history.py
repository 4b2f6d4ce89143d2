"""What was written down while some seeds trained, and the curves that can be read from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.budget import Budget, Clock
from rlcli.mdp.model import MDP, Floats, Ints
from rlcli.mdp.policy import Policy


class Curve(NamedTuple):
    time: Floats
    unit: str  # "episode", "step" or "round"
    values: Floats  # [seed, point]
    axis: str  # what the values are
    optimum: float | None = None  # the most that they can be on average

    @property
    def mean(self) -> Floats:
        return mean_of_known(self.values, axis=0)


@dataclass(frozen=True)
class History:
    """An array is None where it was not recorded."""

    clock: Clock
    continuing: bool  # no episode can end, so an episode's return only says how long it was let run
    totals: NDArray[Any]  # a record for each seed, with its `episodes` and `steps`
    episodes: NDArray[Any]  # one seed's after another's
    points: NDArray[Any] | None  # [seed, point]
    metered: Floats | None  # [seed, point, the agent's own metric]
    checkpoints: NDArray[Any]  # [seed, checkpoint]
    rms_errors: Floats | None  # [seed, checkpoint]
    snapshots: NDArray[Any] | None  # [seed, checkpoint]: policies
    model: Callable[[], MDP | None]
    gamma: float | None  # None under the average objective
    best_return: float | None = None  # the most that a training episode can earn on average
    instances: Ints | None = None  # [seed]: each one's place in the model, if that is a stack
    best_gain: float | None = None
    rounds: NDArray[Any] | None = None  # [seed, round], of a solver

    @classmethod
    def of_rounds(cls, rounds: NDArray[Any], totals: NDArray[Any], gamma: float) -> "History":
        """A solver's, which has no episodes."""
        nothing, clock = np.empty((len(totals), 0)), Clock.of(Budget(1, episodes=1))
        unrecorded = dict.fromkeys(("points", "metered", "rms_errors", "snapshots"))
        return cls(
            clock,
            False,
            totals,
            episodes=nothing,
            checkpoints=nothing,
            model=lambda: None,
            gamma=gamma,
            rounds=rounds,
            **unrecorded,
        )

    @property
    def by_step(self) -> bool:
        return self.clock.unit == "step"

    def episodes_by_seed(self) -> list[NDArray[Any]]:
        return np.split(self.episodes, np.cumsum(self.totals["episodes"])[:-1])

    def policy_at(self, checkpoint: int, n_actions: int) -> Policy:
        assert self.snapshots is not None
        table = self.snapshots[:, checkpoint]
        if table.ndim == 2:
            return Policy(table, n_actions, self.instances)
        chances = table / table.sum(axis=2, keepdims=True, dtype=float)
        return Policy(chances, n_actions, self.instances)

    def recorded(self, name: str) -> Floats | None:
        """[seed, point]"""
        if self.points is None or name not in (self.points.dtype.names or ()):
            return None
        return np.asarray(self.points[name], float)

    def at_points(self, values: Floats | None, axis: str) -> Curve | None:
        """A curve of totals so far."""
        return (
            None
            if values is None
            else Curve(self.clock.points.astype(float), self.clock.unit, values, axis)
        )

    def over_stretches(self, values: Floats | None, axis: str) -> Curve | None:
        """A curve of means, each drawn in the middle of its stretch."""
        middles = self.clock.points - (self.stretches - 1) / 2
        return None if values is None else Curve(middles, self.clock.unit, values, axis)

    def at_checkpoints(self, values: Floats, axis: str) -> Curve:
        """A short run has several checkpoints at one time, and one of them is kept."""
        times, distinct = np.unique(self.checkpoints[f"{self.clock.unit}s"].mean(axis=0), True)
        return Curve(times, self.clock.unit, np.asarray(values[:, distinct], float), axis)

    @property
    def stretches(self) -> Ints:
        """The length of each."""
        return np.diff(self.clock.points, prepend=0)

    def episode_sums(self, field: str) -> Floats:
        """[seed, point]: over the episodes of each stretch, where time is in episodes."""
        by_seed = self.episodes[field].reshape(len(self.totals), -1)
        return np.add.reduceat(by_seed, self.clock.points - self.stretches, axis=1, dtype=float)

    def episode_means(self, field: str, unfinished: Floats) -> Floats:
        """[seed, point]. `unfinished` is each seed's figure for the episode that it did not finish.

        A stretch of steps in which no episode ends has the figure of the episode under way. To
        leave it out would keep only the seeds whose episodes are short.
        """
        if not self.by_step:
            return self.episode_sums(field) / self.stretches
        edges, means = np.append(0, self.clock.points), []
        for episodes, last in zip(self.episodes_by_seed(), unfinished, strict=True):
            values, ends = episodes[field].astype(float), np.cumsum(episodes["length"], dtype=int)
            # Until it has outlasted the one before, the unfinished episode says nothing new.
            if not len(ends) or edges[-1] - ends[-1] > episodes["length"][-1]:
                values, ends = np.append(values, last), np.append(ends, edges[-1])
            ended = np.searchsorted(ends, edges, "right")
            sums, counts = np.diff(np.append(0, np.cumsum(values))[ended]), np.diff(ended)
            under_way = values[np.minimum(ended[:-1], len(values) - 1)]
            means.append(np.where(counts > 0, sums / np.maximum(counts, 1), under_way))
        return np.array(means)

    @np.errstate(invalid="ignore")  # A total that has overflowed leaves NaN.
    def left_over(self, total: str, field: str) -> Floats:
        """The part of each seed's total that is in no finished episode. NaN if it is not known."""
        if total not in (self.totals.dtype.names or ()):
            return np.full(len(self.totals), np.nan)
        return np.asarray(self.totals[total] - self.latest_sums(field, self.totals["episodes"]))

    def latest_sums(self, field: str, counts: Ints) -> Floats:
        """Over each seed's latest episodes. Each is summed alone, so its last bits are its own."""
        sums, some = np.zeros(len(counts)), counts > 0
        if some.any():
            ends = np.cumsum(self.totals["episodes"])
            edges = np.column_stack([ends - counts, ends])[some].ravel()[:-1]
            sums[some] = np.add.reduceat(self.episodes[field], edges, dtype=float)[::2]
        return sums


def mean_of_known(values: Floats, axis: int) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis))
