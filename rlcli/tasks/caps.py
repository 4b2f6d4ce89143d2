"""The `max_steps` of a run that gives none: long enough to leave the task as it is."""

from typing import TYPE_CHECKING

import numpy as np

from rlcli.envs.problem import Problem
from rlcli.errors import logger
from rlcli.exact.bellman import Dynamics, Sweeper
from rlcli.exact.reach import steps_from
from rlcli.mdp.model import MDP

if TYPE_CHECKING:
    from rlcli.envs.gym.live import LiveEnv

USUAL_MAX_STEPS = 200
_CROSSINGS = 5
_SETTLED = 1e-4  # the share of the optimum that a cap may change
_STEADY = 0.01  # the change in the reward a step below which it is taken to go on
_LONGEST_CAP, _MOST_BACKUPS = 60_000, 200_000_000  # in the search for a model's cap
_GUARD = 10_000  # against a policy that circles, in an environment that otherwise ends


def default_max_steps(problem: Problem) -> int:
    if problem.limit:
        return problem.limit
    if problem.mdp:
        return _cap_for_model(problem.mdp)
    assert problem.live is not None
    return _cap_by_playing(problem.live)


def _cap_for_model(mdp: MDP) -> int:
    """Time to cross it several times, and for its best return and success to settle."""
    dynamics, least = Dynamics.of(mdp), USUAL_MAX_STEPS
    if mdp.n_states > USUAL_MAX_STEPS // 2:
        steps = steps_from(dynamics, mdp.start > 0)
        least = max(least, _CROSSINGS * int(steps[np.isfinite(steps)].max()))
    if not mdp.terminated.any():
        return least
    pays = (mdp.reward, mdp.success) if mdp.has_goal else (mdp.reward,)
    return max(_settling_time(mdp, dynamics.paying(mdp.expected(pay)), least) for pay in pays)


def _settling_time(mdp: MDP, dynamics: Dynamics, least: int) -> int:
    """Double the time until more would not change the optimum.

    One that grows at a steady rate is that of a task that goes on for ever, where any cap will do.
    """
    affordable = min(_LONGEST_CAP, _MOST_BACKUPS // len(mdp.reward))
    sweeper = Sweeper(dynamics, 1.0, np.zeros(mdp.n_states))
    cap, swept, earlier, earlier_rate = least, 0, np.nan, np.nan
    while cap <= affordable:
        for _ in range(cap - swept):
            if sweeper.improve() == (0, 0):
                break
        best = float(sweeper.values @ mdp.start)
        if abs(best - earlier) <= _SETTLED * abs(best):
            return swept
        rate = (best - earlier) / (cap - swept)
        if abs(rate - earlier_rate) <= _STEADY * abs(rate):
            return least
        cap, swept, earlier, earlier_rate = 2 * cap, cap, best, rate
    if swept > least:
        logger.info(
            f"The optimum still changes after {swept:,} steps, so episodes are cut at "
            f"{least:,}. Set max_steps for longer ones."
        )
    return least


def _cap_by_playing(live: "LiveEnv") -> int:
    from rlcli.envs.gym.trial_play import TRIAL_STEPS, episode_lengths

    lengths = episode_lengths(live)
    longest = max(filter(None, lengths), default=0)
    if live.kept_limit and longest <= live.kept_limit:
        return live.kept_limit
    if None not in lengths:
        # It ends episodes by itself. Good play may last far longer than ours, as on a pole.
        return max(_GUARD, 2 * longest)
    cap = max(USUAL_MAX_STEPS, 2 * longest)
    logger.info(
        f"An episode had not ended after {TRIAL_STEPS:,} trial steps, so each is cut at {cap:,}. "
        "Set max_steps for longer ones."
    )
    return cap
