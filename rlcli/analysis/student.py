"""Student's t distribution. Importing SciPy's would add a tenth to the time of a small run."""

import math
from functools import lru_cache
from itertools import count

_CLOSE = 1e-13


def tail(t: float, freedom: float) -> float:
    """The chance of a value above `t`."""
    if math.isnan(t):
        return math.nan
    if t <= 0:
        return 1 - tail(-t, freedom) if t else 0.5
    x, rest = freedom / (freedom + t * t), t * t / (freedom + t * t)
    if x == 0:
        return 0.0
    # Twice the tail is the incomplete beta function I(x; n/2, 1/2), or 1 − I(1 − x; 1/2, n/2).
    # The factor before the continued fraction is the same in both.
    factor = t * _density(t, freedom)
    if t * t > 3 * freedom / (freedom + 2):
        return factor / freedom / _continued_fraction(x, freedom / 2, 0.5)
    return 0.5 - factor / _continued_fraction(rest, 0.5, freedom / 2)


@lru_cache(maxsize=1024)
def with_tail(chance: float, freedom: float) -> float:
    """The `t` whose tail is this chance, of under a half. Newton's method climbs to it from 0."""
    if math.isnan(freedom):
        return math.nan
    t = 0.0
    while (step := (tail(t, freedom) - chance) / _density(t, freedom)) > 1e-9:
        t += step
    return t + step


def _density(t: float, freedom: float) -> float:
    scale = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)
    fall = (freedom + 1) / 2 * math.log1p(t * t / freedom)
    return math.exp(scale - fall) / math.sqrt(freedom * math.pi)


def _continued_fraction(x: float, a: float, b: float) -> float:
    """1 + d₁ / (1 + d₂ / (1 + …)) of the incomplete beta function, by Lentz's method."""
    value, upper, lower = 1.0, 1.0, 0.0
    for n in count(1):
        m = n // 2
        d = (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) * x / ((a + n - 1) * (a + n))
        upper, lower = 1 + d / upper, 1 / (1 + d * lower)
        value *= upper * lower
        if n % 2 and abs(upper * lower - 1) < _CLOSE:
            break
    return value
