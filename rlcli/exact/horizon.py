"""The best undiscounted values within a number of steps, however large that number is.

Once a model has mixed, the values rise by the same amounts over every lap of its period, so whole
laps can be added without making them.
"""

import numpy as np

from rlcli.exact.bellman import Dynamics, Sweeper, action_values
from rlcli.mdp.model import Floats

_SHORTEST_LAP = 32  # sweeps
_WORTH_SKIPPING = 32  # laps; a search that skips fewer is made with longer laps next time
_ROUNDING = 1e-14  # what one sweep may get wrong, as a share of a value


@np.errstate(over="ignore", invalid="ignore")  # Values that overflow are reported by the caller.
def best_within(dynamics: Dynamics, steps: int, most_sweeps: int) -> Floats | None:
    """The most that can be expected from each state in `steps` steps.

    It takes a few times as many sweeps as the model takes to mix. None if `most_sweeps` run out.
    """
    induction = _Induction(dynamics, steps, most_sweeps)
    shortest = _SHORTEST_LAP
    try:
        while induction.steps_left:
            if induction.skip_laps(shortest) < _WORTH_SKIPPING:
                shortest *= 2
    except _OutOfSweeps:
        return None
    return induction.sweeper.values


class _OutOfSweeps(Exception):
    pass


class _Induction:
    """Backward induction that can skip laps."""

    def __init__(self, dynamics: Dynamics, steps: int, most_sweeps: int) -> None:
        self.dynamics, self.steps_left, self._sweeps_left = dynamics, steps, most_sweeps
        self.sweeper = Sweeper(dynamics, 1.0, np.zeros(len(dynamics.reward)))
        self._first_change = 0.0

    def skip_laps(self, shortest: int) -> int:
        """Sweep for two laps. If the values rise by the same in both, add that rise for all the
        later laps in which it will hold. Returns the number of laps skipped."""
        mark = self._changes()
        begin = self.sweeper.values.copy()
        self._advance(shortest - 1)
        lap = self._until_changes_repeat(mark, shortest) + shortest - 1
        middle = self.sweeper.values.copy()
        self._advance(lap)
        values = self.sweeper.values
        rise, laps = values - middle, self.steps_left // lap
        noise = _noise(values, rise, lap)
        if not laps or (np.abs(middle - begin - rise) > noise).any():
            return 0
        # Repeating the last lap's actions keeps up the rise. Only an action that leads to states
        # with a greater rise could ever beat them.
        unpaid = self.dynamics.paying(np.zeros(self.dynamics.reward.shape))
        if (action_values(unpaid, rise, 1.0)[1] > rise + noise).any():
            laps = self._laps_until_overtaken(rise, lap, laps)
        values += float(laps) * rise
        self.steps_left -= laps * lap
        return laps

    def _until_changes_repeat(self, mark: Floats, most: int) -> int:
        """Sweep until a sweep changes the values by `mark`, and return how many that took."""
        noise = _noise(self.sweeper.values, mark * most, 4)
        for count in range(1, most):
            if not self.steps_left or (np.abs(self._changes() - mark) <= noise).all():
                return count
        return most - 1

    def _laps_until_overtaken(self, rise: Floats, lap: int, most: int) -> int:
        """By bisection. A lap's result is convex in the values that it begins with, so if it rises
        by `rise` both now and some laps on, it does so in every lap between."""
        good, bad = 0, most + 1
        while bad - good > 1:
            laps = (good + bad) // 2
            ahead = self.sweeper.values + float(laps) * rise
            trial = Sweeper(self.dynamics, 1.0, ahead.copy())
            for _ in range(lap):
                self._sweep(trial)
            same = (np.abs(trial.values - ahead - rise) <= _noise(ahead, rise, lap)).all()
            good, bad = (laps, bad) if same else (good, laps)
        return good

    def _changes(self) -> Floats:
        """What one more sweep does to the values."""
        before = self.sweeper.values.copy()
        self._advance(1)
        return self.sweeper.values - before

    def _advance(self, steps: int) -> None:
        for _ in range(min(steps, self.steps_left)):
            change = self._sweep(self.sweeper)
            self.steps_left -= 1
            self._first_change = self._first_change or change
            # No later sweep changes a value by more than this one did.
            if change * self.steps_left <= _ROUNDING * self._first_change:
                self.steps_left = 0
                return

    def _sweep(self, sweeper: Sweeper) -> float:
        if not self._sweeps_left:
            raise _OutOfSweeps
        self._sweeps_left -= 1
        low, high = sweeper.improve()
        return max(-low, high)


def _noise(values: Floats, rise: Floats, sweeps: int) -> Floats:
    """How far rounding may have moved each value in that many sweeps."""
    return np.asarray(_ROUNDING * sweeps * (np.abs(values) + np.abs(rise).max()))
