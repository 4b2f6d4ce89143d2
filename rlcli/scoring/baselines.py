"""The scores that a learned policy is set against: the optimal, the random and the best fixed."""

import math

import numpy as np

from rlcli.exact.horizon import best_within
from rlcli.mdp.model import Floats
from rlcli.mdp.policy import Policy
from rlcli.scoring.exact import Scorer
from rlcli.scoring.facts import Baseline, Baselines

# Outcomes to visit for one baseline, a second or two, and the most sweeps for it.
_WORK = 1_500_000_000
_SWEEPS = 300_000


def exact_baselines(scorer: Scorer) -> Baselines:
    """A score is None where finding it would take more than a few seconds."""
    nothing: Baseline = {"greedy_return": None, "greedy_success": None}
    mdp, patience = scorer.mdp, _affordable_sweeps(scorer)
    if not patience:
        return {"optimal": nothing, "random": nothing, "fixed": None}
    optimal = {name: most(scorer, name, mdp.start, scorer.max_steps) for name in scorer.payments}
    random = _scores(scorer, Policy.uniform(mdp.allowed), patience)[0]
    fixed = None
    if actions := np.flatnonzero(mdp.legal[mdp.acting].all(axis=0)).tolist():
        always = np.broadcast_to(np.c_[actions], (len(actions), len(mdp.allowed)))
        rules = _scores(scorer, Policy(always, mdp.n_actions), patience)
        known = [
            nothing | rule | {"action": mdp.names.actions[action]}
            for action, rule in zip(actions, rules, strict=True)
            if rule["greedy_return"] is not None
        ]
        fixed = max(known, key=lambda rule: rule["greedy_return"], default=None)
    return {"optimal": nothing | optimal, "random": nothing | random, "fixed": fixed}


def most(scorer: Scorer, score: str, start: Floats, steps: int) -> float | None:
    """The most that any policy can expect within that many steps."""
    paying, sweeps = scorer.dynamics.paying(scorer.payments[score]), _affordable_sweeps(scorer)
    values = best_within(paying, steps, sweeps) if sweeps else None
    if values is None:
        return None
    return float(scorer.tidy(score, (start[start > 0] * values[start > 0]).sum()))


def _affordable_sweeps(scorer: Scorer) -> int:
    """0 where they would not even carry news across the model."""
    mdp = scorer.mdp
    sweeps = min(_SWEEPS, _WORK // (len(mdp.reward) + mdp.legal.size))
    return sweeps if sweeps >= min(scorer.max_steps, mdp.n_states) else 0


def _scores(scorer: Scorer, policy: Policy, patience: int) -> list[Baseline]:
    found = scorer.returns(policy, patience=patience)
    columns = {name: found[name].tolist() for name in scorer.payments}
    return [
        {name: None if math.isnan(each[n]) else each[n] for name, each in columns.items()}
        for n in range(len(policy))
    ]
