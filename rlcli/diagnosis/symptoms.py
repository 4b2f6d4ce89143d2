"""Signs that learning stopped short. Several can show in one run."""

from typing import Any

import numpy as np

from rlcli.analysis.curves import MOST_SEEDS, main_curve
from rlcli.diagnosis.evidence import Evidence, new_note
from rlcli.mdp.model import Flags
from rlcli.store.summaries import Note
from rlcli.wording import brief, number

_FALLING_EPSILON = {"schedule": "linear", "start": 1, "end": 0.05, "fraction": 0.8}
_SELDOM = 0.02  # a share of the episodes
_DEAD = {"exploration": 0.005, "alpha": 0.002}  # A rate below this does next to nothing.


def _share_cut(evidence: Evidence) -> float:
    scores = evidence.run.scores
    return float(scores["cut"].sum() / max(scores["episodes"].sum(), 1))


def _cut_short(evidence: Evidence) -> Note | None:
    share, limit = _share_cut(evidence), evidence.run.settings["max_steps"]
    if not (share > 0.5 and _should_end(evidence) and evidence.unlearned):
        return None
    if _alpha_died(evidence):
        return None  # An agent that learns nothing is not helped by longer episodes.
    if evidence.cuts_itself:
        message = f"The environment itself cut {share:.0%} of the episodes before they could end."
        return new_note("max_steps", message)
    message = f"{share:.0%} of the episodes hit max_steps ({limit:,}) before they could end."
    return new_note("max_steps", message, max_steps=min(10 * limit, 10**9))


def _should_end(evidence: Evidence) -> bool:
    """Being cut is no fault in a task that never ends, or whose point is to keep going."""
    if not np.isnan(evidence.mean("greedy_success")):
        return True
    optimum = evidence.facts.optimum
    return bool(optimum and optimum["unfinished"] < 0.5)


def _died(evidence: Evidence, rate: str) -> str | None:
    """Words for when a rate came to be next to nothing for good, if in the first half."""
    if not evidence.unlearned:
        return None
    checkpoints = evidence.run.array("checkpoints")[:MOST_SEEDS]
    unit = evidence.budget_key
    alive = np.flatnonzero(checkpoints[rate].mean(axis=0) >= _DEAD[rate])
    first_dead = alive[-1] + 1 if len(alive) else 0
    if first_dead == checkpoints.shape[1]:
        return None
    time, budget = checkpoints[unit][:, first_dead].mean(), evidence.run.settings[unit]
    if time > budget / 2:
        return None
    return f"was under {_DEAD[rate]:g} by {unit[:-1]} {time:,.0f} of {budget:,}"


def _epsilon_died(evidence: Evidence) -> Note | None:
    if not evidence.uses("epsilon") or not (when := _died(evidence, "exploration")):
        return None
    if evidence.run.settings.get("exploring_starts"):
        return None  # The starts go on exploring.
    message = f"Exploring stopped before learning was done: ε {when}."
    if not isinstance(epsilon := evidence.run.settings["epsilon"], dict):
        message = f"At ε {brief(epsilon)} it explores too little."
    return new_note("epsilon_died", message, epsilon=_FALLING_EPSILON)


def _epsilon_high(evidence: Evidence) -> Note | None:
    """ε is a large constant, or its schedule is far longer than the budget."""
    if not (evidence.uses("epsilon") and evidence.unlearned):
        return None
    epsilon = evidence.run.settings["epsilon"]
    last = float(evidence.run.array("checkpoints")[:MOST_SEEDS, -1]["exploration"].mean())
    if last <= (epsilon.get("end", 0) + 0.25 if isinstance(epsilon, dict) else 0.5):
        return None
    message = f"Many actions were still random when training ended: ε was {last:.2f}."
    return new_note("epsilon_high", message, epsilon=_FALLING_EPSILON)


def _alpha_died(evidence: Evidence) -> Note | None:
    if not evidence.uses("alpha") or evidence.column("value_gap") is None:
        return None
    if evidence.has_chances:  # A policy gradient multiplies α by returns, so it can be tiny.
        return None
    if not (when := _died(evidence, "alpha")):
        return None
    if not isinstance(alpha := evidence.run.settings["alpha"], dict):
        return new_note("alpha_died", f"At α {brief(alpha)} updates are too small.", alpha=0.1)
    slower = {"schedule": "linear", "start": 0.5, "end": 0.02, "fraction": 0.9}
    message = f"Updates were too small to finish learning: α {when}."
    return new_note("alpha_died", message, alpha=slower)


def _loops(evidence: Evidence) -> Note | None:
    """Final policies run out of steps far more often than they need to."""
    unfinished = evidence.column("unfinished")
    if unfinished is None or not _should_end(evidence):
        return None
    if not evidence.run.has_model and _cut_short(evidence):
        return None  # Without a model there is no telling whether any policy could end in time.
    if _alpha_died(evidence):
        return None  # The cause is too small an α, and the advice below would shrink it further.
    # On slippery ground even the best policy sometimes runs out of steps.
    if optimum := evidence.facts.optimum:
        unavoidable = optimum["unfinished"]
    else:  # The best that any seed did, greedy or exploring, stands in for it.
        unavoidable = min(float(unfinished.min()), _share_cut(evidence))
    excess = unfinished - 2 * unavoidable
    if np.maximum(excess, 0).mean() < 0.05:
        return None
    return _why_it_loops(evidence, excess > 0.05)


def _why_it_loops(evidence: Evidence, is_looping: Flags) -> Note:
    run, seeds = evidence.run, evidence.run.scores[is_looping]
    policy = "Its own policy" if run.has("policies") else "The greedy policy"
    circles = f"{policy} goes round in circles in {evidence.seeds(len(seeds))}"
    is_free = run.discount == 1 and (seeds["greedy_return"] >= 0).all() and seeds["rewarded"].all()
    is_unpaid = (seeds["rewarded"] < _SELDOM * seeds["episodes"]).mean() > 0.5
    if is_unpaid and not (is_free or evidence.uses("shaping")):
        message = f"{circles}, most of which hardly ever saw a reward."
        return new_note("loops", message, **evidence.optimism, **evidence.longer(4))
    if not (alpha := evidence.first_alpha):
        return new_note("loops", f"{circles}.", **evidence.longer(4))
    why = "some values are probably still too noisy or too rarely updated."
    # A falling α calms noise but slows learning, so the budget must more than make up for it.
    settle = {"schedule": "linear", "start": alpha, "end": round(alpha / 10, 12), "fraction": 1}
    advice: dict[str, Any] = {} if run.settings["alpha"] == settle else {"alpha": settle}
    advice |= evidence.longer(10)
    if is_free:
        why = (
            "at γ 1, with no cost for a step, putting off the goal is worth as much as going there."
        )
        advice = {"gamma": 0.99} | advice
    together = " Make these changes together." if len(advice) > 1 else ""
    return new_note("loops", f"{circles}: {why}{together}", **advice)


def _still_improving(evidence: Evidence) -> Note | None:
    """The last eighth of the main curve is clearly better than its sixth eighth."""
    if not evidence.unlearned:
        return None
    name, curve = main_curve(evidence.run)
    through = curve.time / curve.time[-1]
    earlier = curve.values[:, (through > 5 / 8) & (through <= 6 / 8)]
    last = curve.values[:, through > 7 / 8]
    if not (earlier.size and last.size and np.isfinite(curve.values).all()):
        return None
    sign = 1 if name == "return" else -1
    gains = sign * (last.mean(axis=1) - earlier.mean(axis=1))
    if gains.mean() <= 0.05 * abs(last.mean() - curve.values[:, : last.shape[1]].mean()):
        return None  # Too little of the whole change to matter.
    # One seed's noise shows in its jumps from point to point, and that of many in their spread too.
    jumps = np.diff(curve.mean[through > 1 / 2])
    noise = np.sqrt((jumps**2).mean() / 2 * (1 / earlier.shape[1] + 1 / last.shape[1]))
    if len(gains) > 1:
        spread = gains.std(ddof=1) / np.sqrt(len(gains))
        noise = spread if len(gains) >= 10 else max(noise, spread)
    if not gains.mean() > 3 * noise:
        return None
    what = {"length": "episode length", "rms_error": "RMS error"}.get(name, name)
    if name == "return" and evidence.run.is_continuing:
        what = "reward a step"
    message = (
        f"It was still improving at the end: the mean {what} was {number(earlier.mean())} two "
        f"thirds of the way through, and {number(last.mean())} over the last eighth."
    )
    return new_note("still_improving", message, **evidence.longer(4))


def _faint_values(evidence: Evidence) -> Note | None:
    """Discounting hides most of what the policies lose, so the learner can hardly see the loss."""
    run, value = evidence.run, evidence.facts.optimal_value
    possible = evidence.baselines["optimal"]["greedy_return"]
    if not (value and possible and evidence.unlearned) or run.is_drawn or run.discount in (1, None):
        return None
    earns, gap = evidence.mean("greedy_return"), evidence.mean("value_gap")
    is_faint = gap < 0.2 * abs(value) or abs(value) < 0.01 * abs(possible)
    if not (is_faint and possible - earns > 0.5 * abs(possible)):
        return None
    message = (
        f"At γ {brief(run.discount)} later rewards count for so little that good and poor policies "
        f"are hard to tell apart: the start is worth {number(value)} at best. What was learned "
        f"earns {number(earns)}, where {number(possible)} is possible."
    )
    return new_note("low_gamma", message, gamma=evidence.higher_gamma)


def _far_short(evidence: Evidence) -> Note | None:
    success, optimum = evidence.mean("greedy_success"), evidence.facts.optimum or {}
    if not (evidence.unlearned and success < (possible := optimum.get("greedy_success", 0)) / 2):
        return None
    message = (
        f"It reaches the goal {success:.1%} of the time, and the optimal policy {possible:.1%}. It "
        "may not have tried the better way often enough to learn its value."
    )
    return new_note("far_short", message, **evidence.longer(10))


OF_CONTROL = [_epsilon_high, _cut_short, _epsilon_died, _alpha_died, _loops, _still_improving]
OF_PREDICTION = [_still_improving]
# Weaker explanations. The first that applies is given, if no other note does.
LAST_RESORTS = [_faint_values, _far_short]
