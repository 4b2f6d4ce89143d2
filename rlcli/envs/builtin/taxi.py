from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from rlcli.envs.presets import fading, preset
from rlcli.envs.problem import Problem
from rlcli.mdp.model import MDP, from_arrays
from rlcli.mdp.names import Labels, Names
from rlcli.options import Flag, Probability

_STOPS = ("red", "green", "yellow", "blue")
_VARIABLES = ("row", "column", "passenger", "destination")


@preset(alpha=fading(0.8, 0.1, 0.8), gamma=0.99, epsilon=fading(1, 0.05), episodes=6000)
def taxi(
    is_rainy: Flag = False,
    fickle_passenger: Flag = False,
    rainy_probability: Probability = 0.8,
    fickle_probability: Probability = 0.3,
    action_mask: Flag = False,
) -> Problem:
    """Fetch a passenger and drop them at the right stop.

    States: 500 numbers for the taxi's row and column, the passenger's place and the destination. At
        the start the taxi is anywhere, and the passenger waits at one stop to go to another.
    Actions: south, north, east, west, pickup, dropoff.
    Rewards: -1 a step, but -10 for a wrong pickup or drop-off, and 20 for the right drop-off.
    Ends: at the right drop-off. Episodes are cut at 200 steps.
    Source: Gymnasium's Taxi-v4, with its options.

    A fickle passenger is not in Gymnasium's table, so that variant is unfolded from its steps.
    """
    from rlcli.envs.gym.live import LiveEnv

    options: dict[str, Any] = {"is_rainy": is_rainy, "fickle_passenger": fickle_passenger}
    options |= {"rainy_probability": rainy_probability, "fickle_probability": fickle_probability}
    live, env = LiveEnv.open("Taxi-v4", options, action_mask=action_mask)
    passengers = (*(f"at {stop}" for stop in _STOPS), "aboard")
    parts = Labels((range(5), range(5), passengers, _STOPS), _VARIABLES)
    captions = [
        f"taxi ({row}, {column}), passenger {passenger}, to {stop}"
        for row, column, passenger, stop in product(*parts.axes)
    ]
    names = replace(live.names, states=live.names.states.made_of(parts), captions=captions)
    if fickle_passenger:
        return Problem(live=replace(live, names=names), limit=live.limit)
    return Problem(_from_table(env.unwrapped, names, action_mask), limit=live.limit)


def _from_table(env: Any, names: Names, masked: bool) -> MDP:
    """States that end an episode are not absorbing in `P`: only the flag says that it is over."""
    rows = [
        (state * len(by_action) + action, *outcome)
        for state, by_action in env.P.items()
        for action in (np.flatnonzero(env.action_mask(state)) if masked else by_action)
        for outcome in by_action[action]
    ]
    pair, chance, target, reward, done = map(np.array, zip(*rows, strict=True))
    columns = {"probability": chance, "next_state": target, "reward": reward}
    start = env.initial_state_distrib
    return from_arrays(names, start, pair, terminated=done, success=done, **columns)
