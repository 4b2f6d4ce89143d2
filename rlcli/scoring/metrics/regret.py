"""How good the actions in training were, against the exact optimum."""

from rlcli.mdp.model import Floats
from rlcli.scoring.metrics.metric import CurveKind, Trained, metric

_REGRET = CurveKind(
    "regret",
    "Regret",
    "The sum of V*(s) − Q*(s, a) over the steps so far. Exploring keeps it growing.",
    lambda history: history.at_points(history.recorded("regret"), "Regret so far"),
)
_BEST_ACTION = CurveKind(
    "best_action",
    "Optimal actions",
    "How often the action taken in training was an optimal one, exploration included.",
    lambda history: history.over_stretches(
        history.recorded("best_action"), "Share of optimal actions"
    ),
)


@metric(
    "regret",
    "learning",
    higher_is_better=False,
    low=0,
    applies=lambda run: run.has_regret,
    curve=_REGRET,
    needs_one_gamma=True,
    shown="on request",
)
def regret(seeds: Trained) -> Floats:
    """The sum of V*(s) − Q*(s, a) over all training steps."""
    return seeds.history.totals["regret"]


@metric(
    "best actions, last tenth",
    "learning",
    is_share=True,
    applies=lambda run: run.has_regret,
    curve=_BEST_ACTION,
    needs_one_gamma=True,
    shown="on request",
)
def best_action(seeds: Trained) -> Floats:
    """The share of optimal actions in the last tenth of the training steps."""
    return seeds.history.totals["best_action"]
