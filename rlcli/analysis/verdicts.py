"""Which metric can tell some runs apart, and what it says of them."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from rlcli.analysis.statistics import is_clear
from rlcli.scoring.metrics.metric import Stage
from rlcli.store.run import Run
from rlcli.store.summaries import PairDifference, mean_of
from rlcli.wording import listed, number

_HEADLINES: dict[Stage, str] = {
    "learning": "final_return",
    "greedy": "greedy_return",
    "prediction": "rms_error",
}
_UNDER_AVERAGE: dict[Stage, str] = {"learning": "train_gain", "greedy": "greedy_gain"}
_OPENINGS = {
    "train_gain": "While learning, on reward a step",
    "greedy_gain": "{afterwards}, on reward a step",
    "final_return": "While learning",
    "train_return": "While learning, over all episodes",
    "total_reward": "While learning, on total reward",
    "steps": "While learning, on the steps that it took",
    "greedy_return": "{afterwards}",
    "value_gap": "{afterwards}, on the value gap",
    "rms_error": "On RMS error",
}


def stages(run: Run) -> tuple[Stage, ...]:
    if not run.predicts:
        return "learning", "greedy"
    return ("prediction",) if run.has_model else ("learning",)


def taking_part(stage: Stage, runs: list[Run]) -> list[Run]:
    """A solver earns nothing while learning."""
    return [run for run in runs if not (run.solves and stage == "learning")]


def are_greedy(runs: list[Run]) -> bool:
    """Whether each is scored on its best actions, and none on an agent's own policy."""
    return all(run.solves or not run.has("policies") for run in runs)


def headline(stage: Stage, run: Run) -> str:
    """The metric that a stage is judged by, unless that cannot tell the runs apart."""
    gain = _UNDER_AVERAGE.get(stage, "")
    return gain if gain in run.metrics else _HEADLINES[stage]


def telling_metrics(stage: Stage, runs: list[Run]) -> list[str]:
    """The metrics of a stage on which these runs differ, the one to go by first.

    In a maze that pays 1 at its goal, every return is 1, and only the time taken can differ.
    """
    candidates, budgets = [headline(stage, runs[0])], {run.budget for run in runs}
    if stage == "greedy" and len({run.discount for run in runs}) == 1:
        candidates.append("value_gap")
    elif stage == "learning" and len({budget.total for budget in budgets}) == 1:
        if all(budget.in_steps for budget in budgets):
            candidates.append("total_reward")
        elif not any(budget.in_steps for budget in budgets):
            candidates.append("train_return")
            if all(_mean(run, "train_return") > 0 for run in runs):
                candidates.append("steps")  # For the same reward, fewer steps are better.
    return [
        metric
        for metric in candidates
        if all(np.isfinite(_mean(run, metric)) for run in runs) and not _saturated(metric, runs)
    ]


def _mean(run: Run, metric: str) -> float:
    mean = mean_of(run.metrics, metric)
    return np.nan if mean is None else mean


def _saturated(metric: str, runs: list[Run]) -> bool:
    """Whether the runs agree seed for seed, or nearly all their seeds have one best score."""
    sign = 1 if runs[0].declared[metric].higher_is_better else -1
    columns = [sign * run.scores[metric] for run in runs]
    if any(np.isnan(column).any() for column in columns):
        return False
    if len(runs) > 1 and all(np.array_equal(column, columns[0]) for column in columns):
        return True
    if metric == "final_return":  # A seed that finished no episode shows nothing of what one pays.
        columns = [sign * run.scores[metric][run.scores["episodes"] > 0] for run in runs]
        if not all(map(len, columns)):
            return True
    top = max(column.max() for column in columns)
    return all(
        np.isclose(column, top, 1e-9, 0).mean() > 0.5 and np.isclose(column.mean(), top, 0.01, 0)
        for column in columns
    )


def rank_key(run: Run, metric: str) -> tuple[float, float]:
    """Lower is better. Seeds that diverged or have no figure count before the mean does."""
    stats = run.metrics[metric]
    if not stats or stats["mean"] is None:
        return np.inf, 0.0
    unusable = 1 - (stats["n"] - len(run.summary["diverged"])) / len(run.scores)
    return unusable, -stats["mean"] if run.declared[metric].higher_is_better else stats["mean"]


def best_of(runs: list[Run], metric: str) -> Run:
    return min(runs, key=partial(rank_key, metric=metric))


def verdict(metric: str, runs: list[Run], gaps: Mapping[str, list[PairDifference]]) -> str:
    """`gaps` are the differences of every pair, by metric."""
    finding = _finding(metric, runs, gaps[metric])
    if metric == "final_return" and (overall := gaps.get("train_return")):
        # A fast learner can lead for most of training, and be behind at its end.
        early, late = _outcome("train_return", runs, overall), _outcome(metric, runs, gaps[metric])
        if early.beaten and (early.best != late.best or not late.beaten):
            return (
                f"While learning, over the last episodes, {finding}. "
                f"Over all episodes, {_finding('train_return', runs, overall)}."
            )
    if all(run.solves for run in runs):
        finding = finding.removesuffix(" in every seed")
    afterwards = "Acting greedily afterwards" if are_greedy(runs) else "After learning"
    return f"{_OPENINGS[metric].format(afterwards=afterwards)}, {finding}."


class Outcome(NamedTuple):
    """The best of several, those that it clearly beats, and those that it cannot be told from."""

    best: str
    beaten: list[str]
    level: list[str]

    def __str__(self) -> str:
        if not self.beaten:
            return "there is no clear difference"
        if not self.level:
            return f"{self.best} does best"
        beaten, level = listed(self.beaten), listed(self.level)
        return f"{self.best} beats {beaten}, with no clear difference from {level}"


def _outcome(metric: str, runs: list[Run], gaps: list[PairDifference]) -> Outcome:
    found = Outcome(best_of(runs, metric).label, [], [])
    for gap in gaps:
        if found.best in (gap["a"], gap["b"]):
            rival = gap["b"] if gap["a"] == found.best else gap["a"]
            (found.beaten if is_clear(gap) else found.level).append(rival)
    return found


def _finding(metric: str, runs: list[Run], gaps: list[PairDifference]) -> str:
    outcome = _outcome(metric, runs, gaps)
    own = [gap for gap in gaps if outcome.best in (gap["a"], gap["b"])]
    if all(gap["constant"] and gap["mean"] == 0 for gap in gaps):
        return "they score the same in every seed"
    if all(gap["p"] is None and not gap["constant"] for gap in own):
        return "there is no clear difference: these seeds allow no test"
    if outcome.beaten and len(gaps) == 1:
        return f"{outcome.best} does better, by {number(abs(gaps[0]['mean']))}"
    return str(outcome)
