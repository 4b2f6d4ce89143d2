"""What a metric declares about itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from numpy.typing import NDArray

from rlcli.mdp.model import Floats
from rlcli.scoring.history import Curve, History

if TYPE_CHECKING:
    from rlcli.scoring.exact import Scorer

# "learning" is measured while exploring, "greedy" on the final policy, "prediction" on the values.
# "work" is the computing that it took.
Stage = Literal["learning", "greedy", "prediction", "work"]


class Traits(NamedTuple):
    """What is known of a run before it trains."""

    learns_policy: bool
    may_succeed: bool  # the task marks a goal, or runs live and so might
    is_shaped: bool
    has_starts: bool
    has_optimum: bool
    has_regret: bool
    has_true_values: bool  # the values that its table should come to hold are known
    is_average: bool  # its objective
    has_gain: bool  # that, and a model
    solves: bool
    is_timed: bool


class Trained(NamedTuple):
    """A batch of seeds, fresh from training."""

    history: History
    q_tables: Floats
    visits: NDArray[Any]
    policy_scores: dict[str, Floats]  # of the final policies, exact or sampled
    scorer: "Scorer | None"
    seconds: float
    true_values: Floats | None = None  # for prediction: [seed, row]


@dataclass(frozen=True)
class CurveKind:
    name: str
    title: str
    caption: str
    of: Callable[[History], Curve | None]  # None where the run did not record it
    # The work of drawing one seed, in units of reading one episode.
    cost: Callable[[History], float] = lambda history: history.totals["episodes"].max()


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    stage: Stage
    score: Callable[[Trained], NDArray[Any]]  # a value for each seed; its docstring is the meaning
    higher_is_better: bool = True
    applies: Callable[[Traits], bool] = lambda traits: True
    curve: CurveKind | None = None
    low: float = -math.inf
    is_share: bool = False
    otherwise: str | None = None  # the metric that stands in, in a test, for a seed with no value
    needs_one_gamma: bool = False  # at another γ it is on another scale
    # Where the terminal shows it. It is always in --json, seeds.csv and the report.
    shown: Literal["everywhere", "for one run", "under a step budget", "on request"] = "everywhere"

    @property
    def range(self) -> tuple[float, float]:
        return (0, 1) if self.is_share else (self.low, math.inf)


def metric(
    label: str, stage: Stage, **details: Any
) -> Callable[[Callable[[Trained], NDArray[Any]]], Metric]:
    """Make a metric of the function that computes it, under that function's name."""
    return lambda score: Metric(score.__name__, label, stage, score, **details)
