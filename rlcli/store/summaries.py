"""summary.json, which is also what `--json` prints."""

from typing import Any, NotRequired, TypedDict

from rlcli.scoring.facts import Baselines


class Description(TypedDict):
    """One metric over the `n` seeds that have it. What they cannot give is None."""

    mean: float | None
    variance: float | None
    std: float | None
    ci95: list[float] | None
    min: float | None
    median: float | None
    max: float | None
    n: int
    all_agree: bool
    skewed: bool


class Difference(TypedDict):
    """One run's mean minus another's. A constant difference has no interval and no test."""

    mean: float
    ci95: list[float] | None
    p: float | None
    paired: bool
    constant: bool


class PairDifference(Difference):
    a: str
    b: str
    metric: str


Metrics = dict[str, Description | None]
# `try` holds the settings to try.
Note = TypedDict("Note", {"kind": str, "message": str, "try": NotRequired[dict[str, Any]]})


def mean_of(metrics: Metrics, name: str) -> float | None:
    stats = metrics.get(name)
    return stats["mean"] if stats else None


class SolutionFacts(TypedDict):
    method: str
    start_value: float
    starts: int  # the states that it is the mean of
    gain: float | None  # under the average objective, where the value is the bias
    error_bound: float | None
    checked: str  # what stands behind the values, in words


class Scored(TypedDict):
    """The scores of some policies, whether they were just trained or evaluated later."""

    settings: dict[str, Any]
    seeds: int
    exact: bool
    metrics: Metrics
    baselines: Baselines
    never_ends: int
    diverged: NotRequired[list[int]]
    solution: NotRequired[SolutionFacts]  # of a solver's run
    own_metrics: NotRequired[dict[str, bool]]  # for each, whether higher is better


class RunSummary(Scored):
    format: int
    path: str
    label: str
    notes: list[Note]


class EvaluationSummary(Scored):
    policy: str
    states_left_to_chance: int


class Cell(TypedDict):
    settings: dict[str, Any]
    path: str
    metrics: Metrics
    diverged: list[int]
    never_ends: int
    environment: int
    rank: int
    tied_with_best: bool


class Winner(TypedDict):
    """A sweep's best cell, trained again on fresh seeds."""

    settings: dict[str, Any]
    path: str
    metrics: Metrics
    baselines: Baselines
    on_edge: list[str]


class Score(TypedDict):
    """Where the random policy has 0 and the optimal one 1."""

    mean: float | None
    ci95: list[float] | None


class Standing(TypedDict):
    """An algorithm's place among the others, on fresh seeds."""

    algorithm: str
    rank: int
    from_best: Difference | None  # its mean less that of the first
    tied_with_best: bool


class Finalist(Standing, Winner):
    """An algorithm's best cell on one environment."""

    environment: int
    cell: str  # where that cell is
    tried: int  # the cells that it was chosen from
    tuned: dict[str, Any]  # those of its settings that differ among them
    score: NotRequired[Score]


class Overall(Standing):
    score: Score


class GroupSummary(TypedDict, total=False):
    format: int
    path: str
    runs: list[RunSummary]
    notes: list[Note]

    # Of a comparison.
    differences: list[PairDifference]
    verdict: dict[str, str]  # a sentence for each stage
    verdict_on: dict[str, str]  # the metric that it rests on

    # Of a sweep.
    select: str
    higher_is_better: bool
    grid: dict[str, list[Any]]
    cells: list[Cell]
    environments: list[str]  # a name for each; a sweep of format 1 has none
    best: Winner | None
    winners: list[Winner]

    # Of a sweep over algorithms.
    by_algorithm: list[Finalist]
    overall: list[Overall]
    overall_on: str  # the metric that is scaled
