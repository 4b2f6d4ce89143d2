from dataclasses import replace
from itertools import product
from typing import Any

from rlcli.envs.problem import Problem, fading, preset
from rlcli.mdp.names import Labels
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

    A fickle passenger is not in Gymnasium's table, so that variant runs live.
    """
    from rlcli.envs.gym.live import LiveEnv
    from rlcli.envs.gym.tables import table_model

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
    live = replace(live, names=names)
    if fickle_passenger:
        return Problem(
            live=live.because("a fickle passenger is not in Taxi's table"), limit=live.limit
        )
    mask = env.unwrapped.action_mask if action_mask else None
    return Problem(table_model(live, env, mask), limit=live.limit)
