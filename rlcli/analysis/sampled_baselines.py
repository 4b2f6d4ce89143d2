"""Where there is no model, baselines are means over episodes, each with its interval."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.analysis.statistics import describe
from rlcli.mdp.names import Labels
from rlcli.scoring.episodes import AT_RANDOM, scores_of
from rlcli.scoring.facts import Baseline, Baselines


def sampled_baselines(
    episodes: NDArray[Any], actions: Labels, marks_success: bool, is_shaped: bool
) -> Baselines:
    """A rule has no scores if any of its returns is NaN, since that episode was given up on."""
    nothing: Baseline = {"greedy_return": None, "greedy_success": None}
    by_rule: dict[int, Baseline] = {}
    for rule in sorted(set(episodes["rule"].ravel().tolist())):
        own = episodes[(episodes["rule"] == rule) & (episodes["steps"] > 0)]
        if not np.isnan(own["reward"]).any():
            scores = scores_of(own, marks_success, is_shaped)
            del scores["unfinished"]
            known = {name: float(each) for name, each in scores.items() if not np.isnan(each)}
            by_rule[rule] = nothing | known | {"ci95": describe(own["reward"])["ci95"]}
    random = by_rule.pop(AT_RANDOM, nothing)
    fixed = [{"action": actions[action], **scores} for action, scores in by_rule.items()]
    best_fixed = max(fixed, key=lambda rule: rule["greedy_return"], default=None)
    return {"optimal": nothing, "random": random, "fixed": best_fixed}
