"""Sentences that help to read a run's scores."""

import math

from rlcli.analysis.statistics import FEW_SEEDS
from rlcli.scoring.facts import Baseline
from rlcli.store.summaries import Description, Scored, mean_of
from rlcli.views.words import interval, share
from rlcli.wording import counted, number

_HEADLINES = {
    "final_return": "return while learning",
    "greedy_return": "return of the policy",
    "train_gain": "reward a step while learning",
    "greedy_gain": "reward a step of the policy",
    "rms_error": "RMS error",
}


def _earned(summary: Scored) -> str:
    return "greedy_gain" if summary["metrics"].get("greedy_gain") else "greedy_return"


def fixed_rule_is_as_good(summary: Scored) -> bool:
    name = _earned(summary)
    fixed, earns = summary["baselines"].get("fixed"), mean_of(summary["metrics"], name)
    if summary.get("policy") == "random" or not fixed or None in (earns, fixed[name]):
        return False
    return bool(earns <= fixed[name] + 1e-9 * abs(fixed[name]))


def readings(summary: Scored, explores: bool = True) -> list[str]:
    """Remarks on figures that a newcomer could misread.

    `explores` says that exploring is the only difference between training and scoring.
    """
    metrics, best = summary["metrics"], summary["baselines"].get("optimal") or {}
    name = _earned(summary)
    learning = None if name == "greedy_gain" else metrics.get("final_return")
    earns = mean_of(metrics, name)
    lines = []
    if metrics.get("greedy_success") and 0 < (ceiling := best.get("greedy_success") or 0) < 0.995:
        lines.append(
            f"No policy succeeds more than {share(ceiling)} of the time within "
            f"{step_limit(summary)}."
        )
    lines += separate_optima(summary)
    if solution := summary.get("solution"):
        return [*lines, *why_a_solver_is_below(summary), solution["checked"]]
    if fixed_rule_is_as_good(summary):
        fixed = summary["baselines"]["fixed"] or {}
        most = best.get(name)
        is_optimal = most is not None and fixed[name] >= most - 1e-9 * abs(most)
        subject = "this policy does" if "policy" in summary else "learning did"
        lines.append(
            f"Always choosing '{fixed['action']}' earns {_earnings(fixed)}: "
            + ("no policy does better." if is_optimal else f"{subject} no better.")
        )
    elif explores and learning and not summary.get("diverged") and _falls_short(learning, earns):
        lines.append(
            f"The greedy policy earns {number(earns)}, against {number(learning['mean'])} while "
            "learning: exploring costs the rest."
        )
    if (random := summary["baselines"].get("random") or {}).get("ci95"):
        lines.append(f"A random policy earns {_earnings(random)}.")
    if (cost := metrics.get("steps_to_optimal")) and cost["n"] < summary["seeds"]:
        lines.append(
            f"{cost['n']:,} of {summary['seeds']:,} seeds ended within 5% of the optimal value, "
            f"which they first reached within {cost['mean']:,.0f} steps on average."
            if cost["n"]
            else "No seed ended near optimal."
        )
    if endless := summary["never_ends"]:
        gap = "The value gap is that of the others."
        if endless == summary["seeds"]:
            gap = "So there is no value gap."
        lines.append(f"In {counted(endless, 'seed')} the policy may never end. {gap}")
    return lines


def step_limit(summary: Scored) -> str:
    """The limit that its policies were scored within."""
    settings = summary["settings"]
    return counted(settings.get("eval_max_steps") or settings["max_steps"], "step")


def separate_optima(summary: Scored) -> list[str]:
    """Where a policy earns about the most, yet succeeds less than the `optimal` figure."""
    best = summary["baselines"].get("optimal") or {}
    most, surest = best.get("greedy_return"), best.get("greedy_success")
    earns, succeeds = (summary["metrics"].get(name) for name in ("greedy_return", "greedy_success"))
    if most is None or surest is None or math.isclose(most, surest) or not (earns and succeeds):
        return []
    if earns["median"] is None or earns["median"] < most - 0.1 * abs(most):
        return []
    if succeeds["median"] is None or succeeds["median"] > surest - 0.02:
        return []
    return [
        "The optimal return and the optimal success are each the best on that measure alone. The "
        "policy that earns most need not be the one that succeeds most."
    ]


def why_a_solver_is_below(summary: Scored) -> list[str]:
    """An exact solution that earns less than `optimal` would look like a mistake."""
    earns = mean_of(summary["metrics"], "greedy_return")
    ceiling = (summary["baselines"].get("optimal") or {}).get("greedy_return")
    if "solution" not in summary or _earned(summary) != "greedy_return" or not (earns and ceiling):
        return []
    why = (
        "The optimal return is that of a policy that does not discount, and knows how many steps "
        "are left."
    )
    return [why] if ceiling - earns > 1e-3 * abs(ceiling) else []


def _earnings(baseline: Baseline) -> str:
    if "greedy_gain" in baseline:
        return f"{number(baseline['greedy_gain'])} a step"
    spread = f" (95% interval {interval(baseline['ci95'])})" if baseline.get("ci95") else ""
    return number(baseline["greedy_return"]) + spread


def _falls_short(stats: Description, of: float | None) -> bool:
    at_most = stats["ci95"][1] if stats["ci95"] else stats["mean"]
    return at_most is not None and of is not None and bool(at_most < of - 0.1 * abs(of))


def cautions(summary: Scored, with_medians: bool = True) -> list[str]:
    """Where a mean and its interval should not be taken at face value."""
    seeds = summary["seeds"]
    if "solution" in summary:
        return why_a_solver_is_below(summary)
    if seeds == 1:
        return ["One seed has no interval, and may be luck. Use --seeds 100 before you conclude."]
    if seeds >= FEW_SEEDS:
        return []
    medians = "".join(
        f" Median {name}: {number(stats['median'])}."
        for key, name in _HEADLINES.items()
        if (stats := summary["metrics"].get(key))
        and not (key.endswith("return") and summary["metrics"].get("greedy_gain"))
        and not stats["all_agree"]
        and stats["median"] is not None
    )
    return [f"With only {seeds} seeds, intervals are rough.{medians * with_medians}"]
