"""What a log shows of a policy, in words."""

from rlcli.store.log_summaries import FitSummary, LogEvaluationSummary, Verdict
from rlcli.views.words import interval, settings_parts, share
from rlcli.wording import counted, env_title, number

ESTIMATES = {
    "model_based": "model-based",
    "importance_sampling": "weighted importance sampling",
    "doubly_robust": "doubly robust",
    "logged": "logged behaviour",
}

_TOO_SMALL = "The log is too small to split, so nothing can be concluded."
_NO_CHOICE = "The log has one action in each state, so the policy is the logged behaviour itself."
_IN_SAMPLE = "The in-sample value comes from the rows that chose the policy, and tends to flatter."
_HELD_OUT = (
    "The estimate is held out: each half of the log scores the policy that the other half chose."
)
_STAND_IN = "The logged behaviour stands in there, and the interval is widened to match."
_IF_IN_ORDER = "If its rows stand one episode after another, in order of time, the log shows"
_WHAT_VALUES_ARE = "Each value is the discounted reward of one episode, however long it lasts."
_STATE_IS_ALL = "takes the state to hold all that decides what comes next."
_WORTH_SAYING = 0.005  # a share of the steps


def verdict(found: Verdict, policy: str = "the policy") -> str:
    gain, ends = found["gain"]["mean"], found["gain"]["ci95"]
    opening = f"The log cannot tell whether {policy} is better than the logged behaviour"
    if gain is None or ends is None or None in ends:
        return f"{opening}."
    figures = f"the gain is {number(gain)} (95% interval {interval(ends)})"
    if found["improves"] is not None:
        how = "better" if found["improves"] else "worse"
        opening = _IF_IN_ORDER if found.get("rests_on_order") else "The log shows"
        return f"{opening} that {policy} is {how} than the logged behaviour: {figures}."
    return f"{opening}: {figures}."


def fit_verdicts(fits: list[FitSummary]) -> list[str]:
    if "improves" not in fits[0]:  # Release 0.1.0 gave none.
        return []
    if not fits[0]["values"]["policy"]["held_out"]:
        return [_TOO_SMALL]
    if (seen := fits[0]["coverage"])["pairs"] == seen["states_acted_from"]:
        return [_NO_CHOICE]
    return [
        verdict(fit, f"the {fit['label']} policy" if fits[1:] else "the policy") for fit in fits
    ]


def fit_remarks(fits: list[FitSummary]) -> list[str]:
    if not fits[0]["values"]["policy"].get("held_out"):
        return [_IN_SAMPLE]
    remarks = [_WHAT_VALUES_ARE, f"{_HELD_OUT} {_IN_SAMPLE}"]
    if by_model := [fit for fit in fits if fit["estimator"] == "model_based"]:
        whose = (
            ""
            if len(by_model) == len(fits)
            else f" for {', '.join(fit['label'] for fit in by_model)}"
        )
        remarks.append(f"The estimate{whose} is model-based, and so {_STATE_IS_ALL}")
        if whose:
            logged = number(by_model[0]["values"]["logged"]["estimated"], 4)
            remarks.append(
                f"Such a gain is over the logged behaviour's value in the model, {logged}. Other "
                "estimates are doubly robust, and their gains are over the logged episodes' mean."
            )
    if (most := max(fit["uncovered"] for fit in fits)) >= _WORTH_SAYING:
        steps = f"up to {share(most)} of a" if fits[1:] else f"{share(most)} of the"
        remarks.append(f"The scoring half has no rows for {steps} policy's steps. {_STAND_IN}")
    return remarks


def evaluation_settings(summary: LogEvaluationSummary) -> list[str]:
    env = [f"env {env_title(summary['settings'])}"] if "env" in summary["settings"] else []
    seed = [] if summary["seed"] is None else [f"seed {summary['seed']}"]
    size = [counted(summary["transitions"], "transition"), counted(summary["episodes"], "episode")]
    return [*env, *settings_parts(summary["settings"]), *seed, *size]


def evaluation_remarks(summary: LogEvaluationSummary) -> list[str]:
    effective = f"{summary['effective_episodes']:,.0f} of {counted(summary['episodes'], 'episode')}"
    if summary["estimator"] == "doubly_robust":
        remarks = [f"The effective number is {effective}, enough to correct the model with."]
    else:
        remarks = [
            f"The effective number is {effective}, too few to reweigh. So the model leads, which "
            f"{_STATE_IS_ALL}"
        ]
    if summary["propensities"] == "logged":
        remarks.append("The propensities are the log's own.")
    else:
        remarks.append(
            "The log has no propensities, so they are estimated from each state's actions. That is "
            "wrong if whoever acted knew more than the state shows."
        )
    if summary["uncovered"]:
        steps = share(summary["uncovered"]) if summary["uncovered"] >= 0.001 else "under 0.1%"
        remarks.append(f"The log has no rows for {steps} of the policy's steps. {_STAND_IN}")
    else:
        remarks.append("The log covers all of the policy's steps.")
    if summary["held_out"]:
        remarks.append(f"The policy is a fit to this very log. {_HELD_OUT}")
    else:
        remarks.append("All this holds only if these rows played no part in choosing the policy.")
    return remarks
