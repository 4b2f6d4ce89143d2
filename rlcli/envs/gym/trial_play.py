"""What can only be learned about a live environment by playing it, before a run begins.

Each trial is seeded and counted in steps, so it finds the same on any machine.
"""

import random
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, islice

import numpy as np

from rlcli.engine.live import Result
from rlcli.envs.gym.global_random import borrowed_globals
from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.gym.simulators import GymSimulator
from rlcli.envs.gym.spaces import WRAP
from rlcli.errors import InputError, logger

TRIAL_STEPS, _RANDOM_EPISODES = 10_000, 20
_FIXED_ACTIONS, _STEPS_ONCE_ENDLESS = 8, 2000
_REPEATED_STEPS = 300
_FEWEST_LISTING_STEPS, _MOST_LISTING_STEPS = 2000, 20_000
_LISTING_EPISODE = 1000  # steps, where it has no limit of its own
_SPARE_STATES = 16  # at least, and for each observation that came up only once


def with_states_listed(live: LiveEnv) -> LiveEnv:
    """For an open space: play until new observations have stopped coming for a long while."""
    if len(live.names.states):
        return live
    visits: Counter[int] = Counter()
    with _trial(live, must_work=True) as simulator:
        latest_new = 0
        steps = _play(simulator, live.limit or _LISTING_EPISODE)
        for step, (state, *_) in enumerate(islice(steps, _MOST_LISTING_STEPS)):
            latest_new = latest_new if visits[state] else step
            visits[state] += 1
            if step >= max(_FEWEST_LISTING_STEPS, 3 * latest_new):
                break
    # The share of steps that were one-offs is about the chance of a new one (Good and Turing).
    once = sum(times == 1 for times in visits.values())
    if once > visits.total() / 4:
        raise InputError(
            f"its observations hardly repeat: {len(visits):,} different ones came up in "
            f"{visits.total():,} steps, which is too many for a table. {WRAP}"
        )
    numbering = replace(live.numbering, met=tuple(simulator.met), spare=_SPARE_STATES * (once + 1))
    logger.info(
        f"Its states are the {len(numbering.met):,} observations met in {visits.total():,} random "
        f"steps. Any others share {numbering.spare:,} more."
    )
    return live.numbered_by(numbering)


def repeats(live: LiveEnv) -> bool:
    """Whether two fresh copies do the same, given the same seed and actions."""
    plays = []
    for _ in range(2):
        with _trial(live) as simulator:
            plays.append(list(islice(_play(simulator, live.limit), _REPEATED_STEPS)))
    return all(play == plays[0] for play in plays)


def episode_lengths(live: LiveEnv) -> list[int | None]:
    """Of random episodes, then of one for each fixed action. None for one that did not end."""
    lengths: list[int | None] = []
    with _trial(live) as simulator:
        lengths += _lengths(islice(_play(simulator), TRIAL_STEPS), _RANDOM_EPISODES)
        for action in range(min(int(simulator.env.action_space.n), _FIXED_ACTIONS)):
            most = _STEPS_ONCE_ENDLESS if None in lengths else TRIAL_STEPS
            lengths += _lengths(islice(_play(simulator, always=action), most), 1)
    return lengths


def terminates(live: LiveEnv) -> bool:
    """Whether random play comes to an end that is not just a cut."""
    with _trial(live) as simulator:
        return any(ended for _, _, _, ended, *_ in islice(_play(simulator), TRIAL_STEPS))
    return False  # Playing failed. The run's seeds will report that.


def _lengths(steps: Iterator[Result], episodes: int) -> list[int | None]:
    ends = (step for step, result in enumerate(steps, 1) if _is_last(result))
    return np.diff([0, *islice(ends, episodes)]).tolist() or [None]


def _is_last(result: Result) -> bool:
    _, _, _, terminated, truncated, _, _ = result
    return terminated or truncated


@contextmanager
def _trial(live: LiveEnv, must_work: bool = False) -> Iterator[GymSimulator]:
    """A `step` that returns the wrong values is refused now. Any other error just ends the trial.

    The run's seeds then meet that error, and report it with their numbers.
    """
    simulator = None
    try:
        with borrowed_globals(), GymSimulator(live) as simulator:
            yield simulator
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        if must_work or simulator is None:
            raise InputError(f"playing it failed. {live.source.explain(error)}") from None


def _play(simulator: GymSimulator, limit: int | None = None, always: int = -1) -> Iterator[Result]:
    """Episode after episode of random legal actions, or where it is legal of one action."""
    rng, actions = random.Random("actions"), list(range(int(simulator.env.action_space.n)))
    simulator.seed(0)
    while True:
        simulator.reset()
        for _ in islice(count(), limit):
            legal = actions if simulator.mask is None else np.flatnonzero(simulator.mask).tolist()
            result = simulator.step(rng.choice([always] if always in legal else legal))
            yield result
            if _is_last(result):
                break
