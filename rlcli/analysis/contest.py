"""A sweep over algorithms: each at its own best, set against the others on fresh seeds."""

from itertools import combinations
from typing import Any, NamedTuple, cast

import numpy as np

from rlcli.analysis import ranking
from rlcli.analysis.comparison import tested
from rlcli.analysis.statistics import describe, difference, holm, is_clearly_better
from rlcli.analysis.verdicts import rank_key
from rlcli.mdp.model import Floats
from rlcli.store.manifest import Grid, Swept
from rlcli.store.run import Run
from rlcli.store.summaries import Cell, Difference, Finalist, GroupSummary, Overall, Score, Standing
from rlcli.wording import brief

NAMING = ("algorithm", "algorithm.name")
# For each metric that can be put on the overall scale: the baselines' score that sets that scale.
_SCALES = {
    "greedy_return": "greedy_return",
    "greedy_success": "greedy_success",
    "greedy_gain": "greedy_gain",
    "train_gain": "greedy_gain",
    "train_return": "greedy_return",
    "final_return": "greedy_return",
}


class Entrant(NamedTuple):
    """One algorithm on one environment."""

    algorithm: str
    environment: int
    cells: list[int]  # best first


def entrants(grid: Grid, swept: Swept, cells: list[Run], fields: list[list[int]]) -> list[Entrant]:
    """For each environment, the algorithms in the grid's order. Empty unless there are several."""
    key = next((key for key in NAMING if len(grid.get(key, ())) > 1), None)
    if key is None:
        return []
    places = [grid[key].index(cell[key]) for cell in swept]
    names = [cells[places.index(place)].algorithm for place in range(len(grid[key]))]
    written = [brief(value) for value in grid[key]]
    without_files = [each.rpartition(".py:")[2] for each in written]
    described = without_files if len(set(without_files)) == len(written) else written
    labels = [
        name if names.count(name) == 1 else longer
        for name, longer in zip(names, described, strict=True)
    ]
    return [
        Entrant(label, environment, [cell for cell in field if places[cell] == place])
        for environment, field in enumerate(fields)
        for place, label in enumerate(labels)
    ]


def summarise(sweep: GroupSummary, field: list[Entrant], reruns: list[Run]) -> GroupSummary:
    """What a contest adds to the summary of its sweep."""
    metric, cells = sweep["select"], sweep["cells"]
    count = len(field) // len(sweep["winners"])
    by_environment = [reruns[first : first + count] for first in range(0, len(reruns), count)]
    names = [each.algorithm for each in field[:count]]
    standings = [standing for runs in by_environment for standing in _on_one(names, runs, metric)]
    finalists = [
        _finalist(standing, entrant, [cells[cell] for cell in entrant.cells], rerun, metric)
        for standing, entrant, rerun in zip(standings, field, reruns, strict=True)
    ]
    environments, found = sweep["environments"], GroupSummary(by_algorithm=finalists)
    if len(by_environment) == 1 or reruns[0].predicts:
        return found

    on = _scaled_metric(metric, reruns)
    scaled = []
    for finalist, run in zip(finalists, reruns, strict=True):
        if (scores := _scaled(run, on)) is None:
            message = (
                f"There is no overall score: on {environments[finalist['environment']]} the "
                "optimal policy's return is not known, or is no better than the random one's."
            )
            return found | {"notes": [{"kind": "no_overall", "message": message}]}
        scaled.append(scores)
    by_seed = np.array(np.broadcast_arrays(*scaled))  # A solver may have one figure for all seeds.
    for finalist, scores in zip(finalists, by_seed, strict=True):
        finalist["score"] = _score(scores)
    overall = _over_all(names, by_seed.reshape(len(by_environment), count, -1).mean(axis=0))
    return found | {"overall": overall, "overall_on": on}


def _finalist(
    standing: Standing, entrant: Entrant, tried: list[Cell], rerun: Run, metric: str
) -> Finalist:
    own = {
        "environment": entrant.environment,
        "cell": tried[0]["path"],
        "tried": len(tried),
        "tuned": _tuned([cell["settings"] for cell in tried]),
    }
    return cast(Finalist, {**standing, **ranking.winner(tried, rerun, metric), **own})


def _tuned(tried: list[dict[str, Any]]) -> dict[str, Any]:
    best, *others = tried
    return {
        key: value
        for key, value in best.items()
        if any(key not in other or other[key] != value for other in others)
    }


def _on_one(names: list[str], runs: list[Run], metric: str) -> list[Standing]:
    order = sorted(range(len(runs)), key=lambda place: rank_key(runs[place], metric))
    gaps = tested(metric, [(runs[a], runs[b]) for a, b in _pairs(order)])
    diverged = [bool(run.summary["diverged"]) for run in runs]
    higher_is_better = runs[0].declared[metric].higher_is_better
    return _standings(
        names, order, [gap and _bare(gap) for gap in gaps], diverged, higher_is_better
    )


def _over_all(names: list[str], scores: Floats) -> list[Overall]:
    """`scores` is [algorithm, seed]. A seed is the unit, as it meets every environment."""
    order, seeds = (
        np.argsort(-scores.mean(axis=1), stable=True).tolist(),
        np.arange(scores.shape[1]),
    )
    gaps = [difference(scores[a], seeds, scores[b], seeds) for a, b in _pairs(order)]
    for gap, p in zip(gaps, holm([gap["p"] if gap else None for gap in gaps]), strict=True):
        if gap:
            gap["p"] = p
    standings = _standings(names, order, gaps, [False] * len(names), higher_is_better=True)
    return [Overall(**each, score=_score(own)) for each, own in zip(standings, scores, strict=True)]


def _pairs(order: list[int]) -> list[tuple[int, int]]:
    """Each with the best, then the other pairs.

    These same seeds chose the best, so the correction for many tests must count every pair.
    """
    return [(worse, better) for better, worse in combinations(order, 2)]


def _standings(
    names: list[str],
    order: list[int],
    gaps: list[Difference | None],
    diverged: list[bool],
    higher_is_better: bool,
) -> list[Standing]:
    """`gaps` are in the order of `_pairs`, so the first are each one's mean less the best's."""
    from_best = dict(zip(order, [None, *gaps], strict=False))
    return [
        Standing(
            algorithm=name,
            rank=order.index(place) + 1,
            from_best=(gap := from_best[place]),
            tied_with_best=gap is not None
            and not (is_clearly_better(gap, not higher_is_better) or diverged[place]),
        )
        for place, name in enumerate(names)
    ]


def _bare(gap: Any) -> Any:
    return {key: gap[key] for key in Difference.__annotations__}


def _scaled_metric(selected: str, runs: list[Run]) -> str:
    """The metric of the sweep, or the nearest to it that the two policies have a score for."""
    if selected == "greedy_success":
        return selected
    if all(run.metrics.get("greedy_gain") for run in runs):
        return "train_gain" if runs[0].declared[selected].stage == "learning" else "greedy_gain"
    if runs[0].declared[selected].stage != "learning" or not all(map(_trains_as_scored, runs)):
        return "greedy_return"
    return selected if selected in _SCALES else "train_return"


def _trains_as_scored(run: Run) -> bool:
    """Whether the best that a training episode can earn is the optimal policy's score."""
    return (
        bool(run.metrics.get("train_return"))
        and run.scores["episodes"].min() > 0
        and run.scoring_steps == run.budget.max_steps
        and run.trains_from_its_start
        and run.history(1).best_return is not None
    )


def _scaled(run: Run, metric: str) -> Floats | None:
    """A figure for each seed, whose mean is (mean − random) / (optimal − random).

    Where each seed has its own instance, the divisor is a mean too. The second term gives the
    figures the spread that the ratio then has (the delta method).
    """
    random, optimal = (run.baseline(policy, _SCALES[metric]) for policy in ("random", "optimal"))
    gained, possible = run.scores[metric] - random, optimal - random
    if not possible.mean() > 1e-9 * abs(optimal.mean()):
        return None
    ratio = gained.mean() / possible.mean()
    return np.asarray(ratio + (gained - ratio * possible) / possible.mean())


def _score(by_seed: Floats) -> Score:
    stats = describe(by_seed)
    return Score(mean=stats["mean"], ci95=stats["ci95"])
