"""Estimates beside the truth, on logs of the clinicians in ICU-Sepsis."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from measuring import show

import rlcli

DEATH = 713  # This state and those after it are endings.


def against_the_truth():
    """The survival rate of the policy that is fitted to each log."""
    if not (spec := find_spec("icu_sepsis")):
        show("needs its data: pip install --no-deps icu-sepsis")
        return
    package = Path(spec.origin).parent
    task = dict(np.load(package / "envs/assets/dynamics.npz"))
    for episodes in (2_000, 20_000, 200_000):
        log = sampled_log(task, episodes)
        for run in rlcli.fit(log, gamma=1, method="model,pessimistic").runs:
            summary, chances = run.summary, np.full((DEATH, 25), 1 / 25)
            for state, action in summary["policy"].items():
                chances[int(state)] = np.arange(25) == int(action)
            found = summary["values"]["policy"]
            show(
                f"{run.label}, {episodes:,} episodes",
                f"true {survival(task, chances):.3f}",
                "estimated {:.3f} ({:.3f} to {:.3f})".format(found["estimated"], *found["ci95"]),
                f"in-sample {found['in_sample']:.3f}",
                f"improves {summary['improves']}",
            )
    show("the clinicians", f"true {survival(task, task['expert_policy'][:DEATH]):.3f}")


def survival(task, chances):
    moves = chances[..., None] * task["tx_mat"][:DEATH]
    pay = (moves * task["r_mat"][:DEATH]).sum(axis=(1, 2))
    values = np.linalg.solve(np.eye(DEATH) - moves.sum(axis=1)[:, :DEATH], pay)
    return task["d_0"][:DEATH] @ values


def sampled_log(task, episodes):
    rng = np.random.default_rng(0)
    acts, moves = task["expert_policy"].cumsum(axis=1), task["tx_mat"].cumsum(axis=2)
    rows = []
    for episode, state in enumerate(rng.choice(len(acts), episodes, p=task["d_0"])):
        while state < DEATH:
            action = acts[state].searchsorted(rng.random())
            after = moves[state, action].searchsorted(rng.random())
            reward = task["r_mat"][state, action, after]
            rows.append((episode, state, action, reward, after, after >= DEATH))
            state = after
    names = ("episode", "state", "action", "reward", "next_state", "terminated")
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
