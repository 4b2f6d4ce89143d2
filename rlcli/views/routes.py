"""The path that a policy takes, in words."""

from itertools import groupby

from rlcli.analysis.seed_view import SeedView
from rlcli.mdp.names import KING_MOVES
from rlcli.store.run import Run
from rlcli.views.words import share
from rlcli.wording import counted

ARROWS = dict(zip(KING_MOVES, "↑→↓←↗↘↙↖", strict=True))
_ENDINGS = {
    "goal": "reaches the goal in {}",
    "end": "ends after {}",
    "failure": "fails after {}",
    "limit": "is still going after {}",
    "loop": "loops after {}",
}


def path_name(*runs: Run) -> str:
    if any(run.has("policies") and not run.solves for run in runs):
        # It may go round in circles, though a policy of chances gets through.
        return "path of the likeliest actions"
    return "path" if any(run.solves for run in runs) else "greedy path"


def outcome(view: SeedView) -> str:
    return _ENDINGS[view.summary["end"]].format(counted(view.summary["steps"], "step"))


def caption(view: SeedView, names_seed: bool = False) -> str:
    """For a path shown with no other words. Under chance its length and its end say little."""
    if not view.run.is_stochastic:
        return outcome(view)
    success = view.summary["success"]
    if success is None:
        return "one possible path"
    whose = f"seed {view.summary['seed']}'s " if names_seed and len(view.run.scores) > 1 else ""
    return f"one possible path; {whose}success {share(success)}"


def in_one_line(view: SeedView, most: int = 12) -> str:
    """Such as: up, right ×11, down"""
    repeats = [(action, len(list(alike))) for action, alike in groupby(view.summary["actions"])]
    actions = [f"{action} ×{count}" if count > 1 else str(action) for action, count in repeats]
    return ", ".join(actions[:most]) + (", …" if actions[most:] else "")
