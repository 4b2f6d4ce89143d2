import numpy as np

from rlcli.envs.presets import fading, preset
from rlcli.mdp.model import MDP, Floats, from_arrays
from rlcli.mdp.names import Labels, Names

_CARS = range(21)
_MOVES = range(-5, 6)


@preset(
    alpha={"schedule": "visits", "start": 1, "power": 0.6},
    gamma=0.9,
    epsilon=fading(1, 0.2),
    episodes=50_000,
    max_steps=30,
    seeds=10,
)
def car_rental() -> MDP:
    """Move cars between two rental sites overnight.

    States: (cars at the first site, cars at the second), 0 to 20 each. Any may be the start.
    Actions: -5 to 5, the cars to move from the first site to the second, of those there are. The
        next day's requests are Poisson with means 3 and 4, and its returns with means 3 and 2.
    Rewards: 10 a rental, less 2 a car moved. An outcome pays the mean of the days that lead to it.
    Ends: never.
    Source: Sutton and Barto, Example 4.2.
    """
    chance_1, rented_1 = _day(requests=3, returns=3)
    chance_2, rented_2 = _day(requests=4, returns=2)
    cars_1, cars_2, moved = (
        axis.ravel() for axis in np.meshgrid(_CARS, _CARS, _MOVES, indexing="ij")
    )
    pairs = np.flatnonzero((moved <= cars_1) & (-moved <= cars_2))
    morning_1 = np.minimum(cars_1 - moved, _CARS[-1])[pairs]
    morning_2 = np.minimum(cars_2 + moved, _CARS[-1])[pairs]
    rented = rented_1[morning_1, :, None] + rented_2[morning_2, None, :]
    states = len(_CARS) ** 2
    return from_arrays(
        Names(Labels((_CARS, _CARS), ("first_site", "second_site")), Labels.of(_MOVES)),
        np.full(states, 1 / states),
        np.repeat(pairs, states),
        probability=(chance_1[morning_1, :, None] * chance_2[morning_2, None, :]).ravel(),
        next_state=np.tile(np.arange(states), len(pairs)),
        reward=(10 * rented - 2 * np.abs(moved[pairs, None, None])).ravel(),
    )


def _day(requests: float, returns: float) -> tuple[Floats, Floats]:
    """[morning, evening] at one site: the probability, and the mean number of cars rented."""
    chance, rented = np.zeros((2, len(_CARS), len(_CARS)))
    for morning in _CARS:
        for out, chance_out in enumerate(_poisson(requests, cap=morning)):
            evenings = chance_out * _poisson(returns, cap=_CARS[-1] - morning + out)
            chance[morning, morning - out :] += evenings
            rented[morning, morning - out :] += evenings * out
    return chance, rented / chance


def _poisson(mean: float, cap: int) -> Floats:
    """The chances of 0 to `cap`, with the whole tail lumped at the cap."""
    chances = np.exp(-mean) * np.cumprod(np.append(1, mean / np.arange(1, 100)))
    return np.append(chances[:cap], chances[cap:].sum())
