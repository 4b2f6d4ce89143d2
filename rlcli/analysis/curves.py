"""Which of a run's curves to show, and over how many seeds."""

import math
from functools import cache, cached_property

import numpy as np

from rlcli.mdp.model import Floats
from rlcli.scoring.history import Curve
from rlcli.store.run import Run

# More would change no line that can be drawn, and a huge run would be slow to show.
MOST_SEEDS = 2000
_FEWEST_SEEDS = 10
_MOST_WORK = 20_000_000  # for one curve, in episodes read


def curve_to_show(run: Run, name: str) -> Curve | None:
    """Over as many of the first seeds as can be read quickly. None if the run lacks it."""
    if (kind := run.curve_kinds.get(name)) is None:
        return None
    affordable = int(_MOST_WORK / max(kind.cost(run.history(MOST_SEEDS)), 1))
    if len(run.scores) <= 2 * affordable:  # Leaving out a few would save little.
        affordable = len(run.scores)
    return kind.of(run.history(min(MOST_SEEDS, max(affordable, _FEWEST_SEEDS))))


def main_curve(run: Run) -> tuple[str, Curve]:
    """What best shows the learning: the return, unless it never varies, as in a maze."""
    if errors := curve_to_show(run, "rms_error"):
        return "rms_error", errors
    returns = curve_to_show(run, "return")
    assert returns is not None
    ended = run.history(_FEWEST_SEEDS).episodes
    pay = ended["reward"][ended["length"] < run.budget.max_steps]
    is_fixed = len(pay) > 0.95 * len(ended) and pay.min() == pay.max() != 0
    if is_fixed and (lengths := curve_to_show(run, "length")) and not is_flat(lengths):
        return "length", lengths
    return "return", returns


class Curves:
    """The curves of some runs, each read once, and which of them say something."""

    def __init__(self, runs: list[Run]) -> None:
        self._runs = runs
        self.of = cache(self._of)

    def _of(self, name: str) -> dict[int, Curve]:
        """By the place of each run that has it."""
        return {n: curve for n, run in enumerate(self._runs) if (curve := curve_to_show(run, name))}

    @cached_property
    def main(self) -> str:
        mains = {main_curve(run)[0] for run in self._runs}
        return mains.pop() if len(mains) == 1 else "return"

    def is_telling(self, name: str) -> bool:
        """Whether it is worth drawing unasked: it is not flat, and repeats no other curve."""
        if name in (self.main, "td_error"):
            return bool(self.of(name))
        if name in ("return", "length", "total_reward", "episodes") and self._adds_nothing(name):
            return False
        return not all(map(is_flat, self.of(name).values()))

    def _adds_nothing(self, name: str) -> bool:
        """For a curve other than the main one."""
        if name == "return" or all(run.predicts for run in self._runs):
            return True  # Every episode earns the same, or the policy never changes.
        if name == "length":
            return self._mirrors("length", "return")
        # Over episodes, totals only add up the curves of return and length.
        if not any(run.budget.in_steps for run in self._runs):
            return True
        lengths_vary = not all(map(is_flat, self.of("length").values()))
        return name == "episodes" and (not lengths_vary or self._mirrors(name, "total_reward"))

    def _mirrors(self, name: str, other: str) -> bool:
        """Whether one curve is the other, scaled or upside down."""
        these, those = self.of(name), self.of(other)
        if not these or these.keys() != those.keys():
            return False
        a, b = (np.concatenate([each.mean for each in kind.values()]) for kind in (these, those))
        with np.errstate(all="ignore"):
            return len(a) == len(b) > 2 and bool(abs(np.corrcoef(a, b)[0, 1]) > 0.9999)


def fewest_seeds(curve: Curve) -> int | None:
    """The fewest that a point is the mean of. None if each point that is drawn has them all."""
    counts = (~np.isnan(curve.values)).sum(axis=0)
    short = counts[(counts > 0) & (counts < len(curve.values))]
    return int(short.min()) if short.size else None


def is_flat(curve: Curve) -> bool:
    known = curve.values[~np.isnan(curve.values)]
    return not known.size or _alike(known.min(), known.max())


def useful_range(curves: list[Floats], also: list[float]) -> tuple[float, float]:
    """Limits for an axis that leave out the first wild values, which would flatten the rest."""
    known = [curve[np.isfinite(curve)] for curve in curves]
    every = np.concatenate([*known, also])
    if not every.size:
        return 0.0, 1.0
    later = np.concatenate([*(curve[len(curve) // 8 :] for curve in known), also])
    reach = max(1.5 * np.ptp(later), abs(np.sort(later)[len(later) // 2])) or np.inf
    low, high = max(every.min(), later.min() - reach), min(every.max(), later.max() + reach)
    return (float(low) - 1, float(high) + 1) if _alike(low, high) else (float(low), float(high))


def _alike(low: float, high: float) -> bool:
    """Exact scores of equally good policies can differ by rounding."""
    return math.isclose(low, high, rel_tol=1e-9)
