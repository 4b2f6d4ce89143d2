"""A log of a saved policy at play, in the form that `fit` reads."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from rlcli.budget import Budget
from rlcli.config.layers import resolve
from rlcli.engine.agent import Setup
from rlcli.engine.exploration import Softmax
from rlcli.engine.rates import Timed
from rlcli.engine.streams import Stream
from rlcli.engine.wrappers import FixedPolicy
from rlcli.envs.problem import Problem
from rlcli.errors import logger
from rlcli.formats.spreadsheet import guarded
from rlcli.given import policies
from rlcli.jobs.learners import fixed_setup, tiled_setup
from rlcli.jobs.transitions import record_steps
from rlcli.mdp.model import Flags
from rlcli.mdp.policy import Policy
from rlcli.running.saved import saved_settings
from rlcli.store.run import Run
from rlcli.tasks import problems

COLUMNS = ("episode", "state", "action", "reward", "next_state", "terminated", "truncated")

_STEPS_AT_ONCE = 2**22
ABOVE_TRAINING_SEEDS = 2**63  # Play takes its random streams from here on, apart from training's.
_STREAMS_A_SEED = 2**20


def played_rows(
    run: Run, position: int, epsilon: float, episodes: int
) -> Iterator[tuple[Any, ...]]:
    problem = problem_of(run, position)
    names = problem.names
    states, actions = guarded(names.rows), guarded(names.actions)
    # A fitted model stops where its log did, but the task goes on there.
    is_unexplored = (
        run.array("unexplored") if _has_no_environment(run) else np.zeros(len(states), bool)
    )

    played = 0
    for stream in count(ABOVE_TRAINING_SEEDS + int(run.seeds[position]) * _STREAMS_A_SEED):
        budget = Budget(run.settings["max_steps"], episodes - played, _STEPS_AT_ONCE)
        setup = playing(run, position, problem, epsilon, budget)
        steps = record_steps(problem, FixedPolicy(1.0), setup, stream % 2**64)
        episode = played + 1 + np.cumsum(steps["last"]) - steps["last"]
        terminated = steps["terminated"] & ~is_unexplored[steps["next_state"]]
        columns = (
            episode,
            states[steps["state"]],
            actions[steps["action"]],
            steps["reward"],
            states[steps["next_state"]],
            terminated.astype(int),
            (steps["last"] & ~terminated).astype(int),
        )
        yield from zip(*(column.tolist() for column in columns), strict=True)
        played = int(episode[-1])
        if played == episodes:
            return


def playing(run: Run, position: int, problem: Problem, epsilon: float, budget: Budget) -> Setup:
    """Parts whose explorer plays a seed's policy, and a random action ε of the time."""
    if run.has("weights"):
        return tiled_setup(problem, run.array("weights")[position], epsilon, budget)
    translation = policies.Translation.between(run.names, problem.names, run.path)
    policy = translation.laid_on(run.policy_of(position))
    return _following(policy, epsilon, problem.allowed, budget)


def _following(policy: Policy, epsilon: float, allowed: Flags, budget: Budget) -> Setup:
    if policy.is_plain:  # Where it is silent, all actions tie, and ties are broken at random.
        return fixed_setup(policy.chances[0], allowed, 0, epsilon, 1.0, budget)
    chances = (1 - epsilon) * policy.table[0] + epsilon * Policy.uniform(allowed).table[0]
    setup = fixed_setup(np.log(chances + 1e-300), allowed, 0, 0, 1.0, budget)
    # The softmax of the logarithms of some chances is those chances.
    explorer = Softmax(setup.q, Timed.new(1, 1), Stream.new(), np.zeros(policy.n_actions))
    return replace(setup, explorer=explorer)


def _has_no_environment(run: Run) -> bool:
    return "env" not in run.settings


def problem_of(run: Run, position: int) -> Problem:
    """Where the policy is to play. Rewards are the task's own, never shaped."""
    mdp = run.model(position)
    if _has_no_environment(run):
        logger.warning(
            f"{run.path} has no environment, so these steps are drawn from its fitted model."
        )
        return Problem(mdp)
    if mdp and run.kind != "fit":
        return Problem(replace(mdp, bonus=None))
    saved = saved_settings(run)
    resolved = resolve(setting for setting in saved if setting.key != "shaping")
    return problems.as_seen(problems.bare_problem(resolved), resolved)
