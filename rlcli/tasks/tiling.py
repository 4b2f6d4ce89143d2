"""`tilings` in a run's settings: what it needs, and what cannot go with it."""

from dataclasses import replace

from rlcli import limits
from rlcli.config.schema import Config
from rlcli.engine.tiles import Tilings
from rlcli.envs.problem import Problem
from rlcli.errors import InputError
from rlcli.schedules import Visits


def with_tilings(problem: Problem, config: Config, number: int) -> Problem:
    live = problem.live
    if not (live and live.cuts):
        raise InputError("it is for an observation of real numbers that is cut into `bins`.")
    for key, clashes in (
        ("history", (config.history or 1) > 1),
        ("horizon", config.horizon),
        ("action_mask", config.action_mask),
    ):
        if clashes:
            raise InputError(f"tiles cover only the numbers observed. Leave it out, or {key}.")
    tilings = Tilings(live.cuts, number)
    limits.at_most(limits.STATES, tilings.tiles, "tiles")
    limits.at_most(limits.PAIRS, tilings.tiles * len(live.names.actions), "weights")
    return replace(problem, live=replace(live, tilings=tilings))


def refuse_tables(config: Config) -> None:
    """The settings of a learner that need an entry for each state, which tiles do not have."""
    if not isinstance(config.initial_q, int | float):
        raise InputError("tiles cannot start from a table. Give initial_q one number.")
    rule = config.exploration
    level = rule.level if rule and rule.name != "epsilon-greedy" else config.epsilon
    if (rule and rule.name == "ucb") or Visits in (type(config.alpha), type(level)):
        raise InputError(
            "ucb and `visits` schedules count the visits to each state, and under tile coding no "
            "state comes up twice. Leave out one or the other."
        )
