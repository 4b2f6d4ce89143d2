"""The scores that a learned policy is set against: the optimal, the random and the best fixed."""

import math

import numpy as np

from rlcli.exact.bellman import action_values
from rlcli.exact.horizon import best_within
from rlcli.mdp.model import Floats
from rlcli.mdp.policy import Policy
from rlcli.scoring.exact import Scorer, Scores, at_starts
from rlcli.scoring.facts import Baseline, Baselines, References

_WORK = 1_500_000_000  # outcomes that one baseline may visit, which takes a second or two
_SWEEPS = 300_000  # the most for one baseline, however small the model
_BAND_SWEEPS = 150  # the most that the shortest path may take of each state, on average


def references(scorer: Scorer) -> References:
    """Each instance's optimal and random scores: NaN where they would take over a few seconds."""
    mdp, patience = scorer.mdp, _affordable_sweeps(scorer)
    if not patience:
        unknown = dict.fromkeys(scorer.payments, np.full(mdp.instances, np.nan))
        optimal = unknown | _by_shortest_path(scorer) | scorer.best_long_run()
        return {"optimal": optimal, "random": unknown}
    uniform = Policy.uniform(mdp.allowed).on(np.arange(mdp.instances))
    optimal = {name: most(scorer, name, mdp.start, scorer.max_steps) for name in scorer.payments}
    return {
        "optimal": optimal | scorer.best_long_run(),
        "random": _scores(scorer, uniform, patience),
    }


def on_average(found: References, fixed: Baseline | None = None) -> Baselines:
    """The baselines of a run: the means over its instances."""
    optimal, random = (_means(found[name]) for name in ("optimal", "random"))
    return {"optimal": optimal, "random": random, "fixed": fixed}


def best_fixed_rule(scorer: Scorer) -> Baseline | None:
    """The best policy that always takes one action. Drawn instances share none, so have none."""
    mdp, patience = scorer.mdp, _affordable_sweeps(scorer)
    actions = np.flatnonzero(mdp.legal[mdp.acting].all(axis=0))
    if not (patience and len(actions)) or mdp.instances > 1:
        return None
    always = np.broadcast_to(np.c_[actions], (len(actions), len(mdp.allowed)))
    rules = _scores(scorer, Policy(always, mdp.n_actions), patience)
    if np.isnan(rules["greedy_return"]).all():
        return None
    best = int(np.nanargmax(rules.get("greedy_gain", rules["greedy_return"])))
    scores = _means({name: each[best] for name, each in rules.items()})
    return scores | {"action": mdp.names.actions[int(actions[best])]}


def most(
    scorer: Scorer, score: str, start: Floats, steps: int, first_at_random: bool = False
) -> Floats:
    """[instance]: the most that any policy can expect within that many steps, or NaN."""
    paying, sweeps = scorer.dynamics.paying(scorer.payments[score]), _affordable_sweeps(scorer)
    values = best_within(paying, steps - first_at_random, sweeps) if sweeps else None
    if values is None:
        return np.full(scorer.mdp.instances, np.nan)
    if first_at_random:
        q, _, _ = action_values(paying, values, 1.0)
        values = q.mean(axis=1, where=q > -np.inf)
    return np.asarray(scorer.tidy(score, at_starts(scorer.mdp, values, start)))


def known_mean(values: Floats) -> float | None:
    mean = float(values.flat[0] if values.min() == values.max() else values.mean())
    return None if math.isnan(mean) else mean


def _by_shortest_path(scorer: Scorer) -> Scores:
    """The optimal scores of a large model, if every step costs and the limit is ample."""
    from rlcli.exact.shortest_path import best_return  # SciPy is slow to import.

    mdp = scorer.mdp
    if mdp.instances > 1:
        return {}
    best = best_return(mdp, scorer.dynamics, mdp.start, scorer.max_steps, _BAND_SWEEPS)
    if best is None:
        return {}
    scores = {"greedy_return": np.array([best])}
    if mdp.has_goal and mdp.success[mdp.terminated].all():
        scores["greedy_success"] = np.ones(1)
    return scores


def _means(scores: Scores) -> Baseline:
    nothing: Baseline = {"greedy_return": None, "greedy_success": None}
    return nothing | {name: known_mean(values) for name, values in scores.items()}


def _affordable_sweeps(scorer: Scorer) -> int:
    """The sweeps that a baseline may take, or 0 if they could not even cross the model."""
    mdp = scorer.mdp
    sweeps = min(_SWEEPS, _WORK // (len(mdp.reward) + mdp.legal.size))
    return sweeps if sweeps >= min(scorer.max_steps, mdp.block) else 0


def _scores(scorer: Scorer, policy: Policy, patience: int) -> Scores:
    found = scorer.returns(policy, patience=patience)
    return {name: found[name] for name in scorer.payments} | scorer.long_run(policy)
