"""Why a run went wrong: a few plain notes, each with its evidence and settings to try."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rlcli.analysis.curves import MOST_SEEDS, main_curve, mean_of_known
from rlcli.analysis.labels import number
from rlcli.errors import some_of
from rlcli.mdp import Floats
from rlcli.store.run import Run

Note = dict[str, Any]

_MOST_NOTES = 3
_DEAD = {"exploration": 0.005, "alpha": 0.002}


@dataclass(frozen=True)
class _Case:
    """`facts` is what the exact solution says of the problem itself."""

    run: Run
    baselines: dict[str, Any]
    facts: dict[str, Any]

    def column(self, name: str) -> Floats | None:
        scores = self.run.scores
        return scores[name] if name in (scores.dtype.names or ()) else None

    def mean(self, name: str) -> float:
        values = self.column(name)
        return np.nan if values is None else float(mean_of_known(values, axis=0))

    def seeds(self, count: Any) -> str:
        return (
            f"{count} of {len(self.run.scores):,} seeds"
            if len(self.run.scores) > 1
            else "this seed"
        )

    def longer(self, times: int) -> dict[str, int]:
        key = "steps" if "steps" in self.run.settings else "episodes"
        return {key: times * self.run.settings[key]}

    @property
    def first_alpha(self) -> float:
        alpha = self.run.settings["alpha"]
        return float(alpha["start"] if isinstance(alpha, dict) else alpha)

    @cached_property
    def unlearned(self) -> bool:
        """Whether a good many seeds are short of the optimum, as far as can be told."""
        if (gaps := self.column("value_gap")) is not None:
            return bool((~(gaps <= self.facts["margin"])).mean() > 0.25)
        return not self.mean("greedy_success") > 0.95


def diagnose(run: Run, baselines: dict[str, Any], facts: dict[str, Any]) -> list[Note]:
    case = _Case(run, baselines, facts)
    causes: list[Callable[[_Case], Note | None]] = [
        _diverged,
        _unreachable,
        _hacked,
        _no_reward,
        _low_gamma,
        _hidden_state,
    ]
    symptoms = [_cut_short, _epsilon_died, _alpha_died, _loops, _still_improving]
    if run.manifest["predicts"]:
        causes, symptoms = [_diverged], [_still_improving]
    # A root cause explains the symptoms, whose advice would only mislead.
    for cause in causes:
        if note := cause(case):
            return [note]
    return [note for symptom in symptoms if (note := symptom(case))][:_MOST_NOTES]


def _note(kind: str, message: str, **settings: Any) -> Note:
    return {"kind": kind, "message": message, "try": settings}


def _diverged(case: _Case) -> Note | None:
    seeds = case.run.seeds[case.run.scores["diverged"]]
    if not len(seeds):
        return None
    message = (
        f"Values diverged in {case.seeds(len(seeds))} ({some_of(seeds)}), so their scores mean "
        "little."
    )
    return _note(
        "diverged", f"{message} Smaller steps should keep them stable.", alpha=case.first_alpha / 10
    )


def unreachable(facts: dict[str, Any], max_steps: int) -> Note | None:
    """This one is known before training."""
    if "steps_to_goal" not in facts:
        return None
    if (steps := facts["steps_to_goal"]) is None:
        return _note(
            "unreachable",
            "The goal cannot be reached: no moves lead to it from the start. Check the map or "
            "model.",
        )
    message = (
        f"The goal is out of reach: it takes at least {steps:,} steps, and episodes are cut at "
        f"{max_steps:,}."
    )
    return _note("unreachable", message, max_steps=10 * steps)


def _unreachable(case: _Case) -> Note | None:
    return unreachable(case.facts, case.run.settings["max_steps"])


def _hacked(case: _Case) -> Note | None:
    random, shaped = case.baselines["random"], case.mean("shaped_return")
    task = "greedy_return" if random["greedy_success"] is None else "greedy_success"
    if random.get("shaped_return") is None or random[task] is None:
        return None
    extra, extra_at_random = (
        shaped - case.mean("greedy_return"),
        random["shaped_return"] - random["greedy_return"],
    )
    if not (
        shaped > random["shaped_return"]
        and extra > extra_at_random
        and case.mean(task) <= random[task]
    ):
        return None
    figure = (
        "success went from {:.0%} to {:.0%}"
        if task == "greedy_success"
        else "the task's return went from {:.3g} to {:.3g}"
    )
    return _note(
        "reward_hacking",
        f"The agent learned to collect the bonus, not to do the task: from a random policy to the "
        f"learned one, shaped return rose from {number(random['shaped_return'])} to "
        f"{number(shaped)} while "
        f"{figure.format(random[task], case.mean(task))}. Drop the bonus, or shape with a "
        "potential, "
        "which cannot be farmed.",
        shaping=None,
    )


def _no_reward(case: _Case) -> Note | None:
    scores = case.run.scores
    blind = int(((scores["rewarded"] == 0) & (scores["episodes"] > 0)).sum())
    if blind < len(scores) / 2 or not case.unlearned or "shaping" in case.run.settings:
        return None
    message = f"No reward was ever seen in {case.seeds(blind)}, so there was nothing to learn from."
    advice = "High first values draw the agent to what it has not tried."
    return _note("no_reward", f"{message} {advice}", initial_q=1, **case.longer(10))


def _low_gamma(case: _Case) -> Note | None:
    optimum, best = case.facts.get("optimum"), case.baselines["optimal"]
    gamma = case.run.settings["gamma"]
    if gamma == 1 or not optimum:
        return None
    earns, possible = optimum["greedy_return"], best["greedy_return"]
    success = optimum.get("greedy_success", 1)
    if possible is None:  # On a huge map, all that is known is that the goal is within reach.
        avoids_goal = falls_short = success < 0.01 and optimum["unfinished"] > 0.99
    else:
        avoids_goal = success < (best["greedy_success"] or 0) / 2
        falls_short = possible - earns > (0.05 if avoids_goal else 0.5) * abs(possible) + 1e-9
    if not falls_short:
        return None
    evidence = f"earns {number(earns)}, where {number(possible)} is possible"
    if avoids_goal:
        evidence = f"reaches the goal {success:.0%} of the time"
    message = (
        f"At γ {gamma:g} later rewards count for too little: even the exact optimum {evidence}."
    )
    return _note("low_gamma", message, gamma=round(max(0.99, 1 - (1 - gamma) / 10), 12))


def _hidden_state(case: _Case) -> Note | None:
    if "confused_row" not in case.facts or not case.unlearned:
        return None
    seen = case.run.names.rows[case.facts["confused_row"]]
    message = f"States that need different actions look the same to the agent ('{seen}')."
    advice = "It cannot match the optimum, which sees the true state. Memory may tell them apart."
    return _note(
        "hidden_state", f"{message} {advice}", history=case.run.settings.get("history", 1) + 1
    )


def _cut_short(case: _Case) -> Note | None:
    scores, limit = case.run.scores, case.run.settings["max_steps"]
    share = scores["cut"].sum() / max(scores["episodes"].sum(), 1)
    if not (share > 0.5 and _should_end(case) and case.unlearned):
        return None
    message = f"{share:.0%} of the episodes hit max_steps ({limit:,}) before they could end."
    return _note("max_steps", message, max_steps=min(10 * limit, 10**9))


def _should_end(case: _Case) -> bool:
    """Being cut is no fault in a task that never ends, or whose point is to keep going."""
    optimum = case.facts.get("optimum")
    return not np.isnan(case.mean("greedy_success")) or bool(
        optimum and optimum["unfinished"] < 0.5
    )


def _died(case: _Case, rate: str) -> str | None:
    """When a rate that began higher fell to nothing for good, if that was in the first half."""
    if not case.unlearned:
        return None
    checkpoints = case.run.array("checkpoints")[:MOST_SEEDS]
    unit = "steps" if "steps" in case.run.settings else "episodes"
    alive = np.flatnonzero(checkpoints[rate].mean(axis=0) >= _DEAD[rate])
    first_dead = alive[-1] + 1 if len(alive) else 0
    if first_dead == checkpoints.shape[1]:
        return None
    time, budget = checkpoints[unit][:, first_dead].mean(), case.run.settings[unit]
    return (
        f"was under {_DEAD[rate]:g} by {unit[:-1]} {time:,.0f} of {budget:,}"
        if time <= budget / 2
        else None
    )


def _epsilon_died(case: _Case) -> Note | None:
    if "exploration" in case.run.settings or not (when := _died(case, "exploration")):
        return None
    slower = {"schedule": "linear", "start": 1, "end": 0.05, "fraction": 0.8}
    return _note(
        "epsilon_died", f"Exploring stopped before learning was done: ε {when}.", epsilon=slower
    )


def _alpha_died(case: _Case) -> Note | None:
    if not (when := _died(case, "alpha")) or case.column("value_gap") is None:
        return None
    slower = {"schedule": "linear", "start": 0.5, "end": 0.02, "fraction": 0.9}
    return _note(
        "alpha_died", f"Updates became too small before learning was done: α {when}.", alpha=slower
    )


def _loops(case: _Case) -> Note | None:
    unfinished = case.column("unfinished")
    if unfinished is None or not _should_end(case):
        return None
    # On slippery ground even the best policy sometimes runs out of steps.
    excess = unfinished - 2 * case.facts.get("optimum", {}).get("unfinished", 0)
    if np.maximum(excess, 0).mean() < 0.05:
        return None
    settle = {
        "schedule": "linear",
        "start": case.first_alpha,
        "end": round(case.first_alpha / 10, 12),
        "fraction": 1,
    }
    return _note(
        "loops",
        f"The greedy policy goes round in circles in {case.seeds(int((excess > 0.05).sum()))}: "
        "some "
        "values are still too noisy or too rarely updated. Let them settle.",
        alpha=settle,
        **case.longer(4),
    )


def _still_improving(case: _Case) -> Note | None:
    if not case.unlearned:
        return None
    what, curve = main_curve(case.run, points=8)
    if len(curve.x) < 8:
        return None
    earlier, last = curve.by_seed[:, -3], curve.by_seed[:, -1]
    gains = (last - earlier) * (1 if what == "return" else -1)
    gains = gains[np.isfinite(gains)]
    known = curve.mean[np.isfinite(curve.mean)]
    if not len(gains) or gains.mean() <= 0.05 * np.ptp(known):
        return None
    if len(gains) > 1 and gains.mean() < 3 * gains.std(ddof=1) / np.sqrt(len(gains)):
        return None
    change = f"{curve.mean[-3]:.3g} to {number(curve.mean[-1])}"
    message = (
        f"It was still improving at the end: the {what} went from {change} in the last quarter."
    )
    return _note("still_improving", message, **case.longer(4))
