"""Models that are stated as functions, and the sample problems that are code."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
from simulators import TICKETS, random_model

import rlcli
from rlcli.envs import functions


class Place(NamedTuple):
    floor: int
    door: str


@dataclass(frozen=True)
class Record:
    floor: int
    door: str


def stay(state, action):
    return [(1, state, 0)]


def by_iteration(outcomes, gamma):
    """Optimal values from {state: a list of (chance, next state or None, reward) an action}."""
    values = dict.fromkeys(outcomes, 0.0)
    for _ in range(400):
        values = {
            state: max(sum(p * (r + gamma * values.get(to, 0)) for p, to, r in each) for each in by)
            for state, by in outcomes.items()
        }
    return values


@pytest.mark.parametrize("number", range(12))
def test_a_random_model_as_functions_has_its_own_values(number):
    starts, table = random_model(number)
    form = (int, str, lambda state: Place(state, "a"), lambda state: Record(state, "a"))[number % 4]
    rows = {form(state): by_action for state, by_action in enumerate(table)}

    def transitions(state, action):
        return [(1 / TICKETS, form(to), pay, ends) for to, pay, ends in rows[state][action]]

    start = {form(state): starts.count(state) / TICKETS for state in starts}
    model = rlcli.model(start=start, actions=range(len(table[0])), transitions=transitions)
    outcomes = {
        state: [[(1 / TICKETS, None if end else to, r) for to, r, end in each] for each in by]
        for state, by in enumerate(table)
    }
    expected = np.mean([by_iteration(outcomes, 0.9)[state] for state in starts])
    assert rlcli.solve(env=model, gamma=0.9).start_value == pytest.approx(expected, abs=1e-6)


def test_fields_name_the_variables_and_a_state_without_actions_ends():
    model = rlcli.model(
        start=Place(0, "a"),
        actions=lambda place: ["b", "a"][: 2 - place.floor],
        transitions=lambda place, door: [(1, Place(place.floor + 1, door), 1 + (door == "a"))],
    )
    solution = rlcli.solve(env=model, gamma=1)
    assert solution.start_value == 3
    assert [each.name for each in solution.mdp.names.states.variables] == ["floor", "door"]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"transitions": lambda s, a: [(0.5, s, 0)]}, "state '0', action 'go'.* sum to 0.5"),
        ({"transitions": lambda s, a: (1, s, 0)}, r"transitions\(0, 'go'\) gave 1"),
        ({"transitions": lambda s, a: None}, "gave None"),
        ({"transitions": lambda s, a: []}, r"gave \[\]"),
        ({"transitions": lambda s, a: [(1, [s], 0)]}, "hashable"),
        ({"transitions": lambda s, a: [(1, s, np.nan)]}, "finite"),
        ({"transitions": lambda s, a: [(1, "0", 0)]}, "both written '0'"),
        ({"transitions": lambda s, a: [(1, s + 1, 0)]}, "limit of 50 states"),
        ({"actions": 3}, "actions is 3"),
        ({"start": [0]}, "start is"),
    ],
)
def test_functions_that_give_no_model_are_refused(given, words, monkeypatch):
    monkeypatch.setattr(functions, "MOST_STATES", 50)
    with pytest.raises(rlcli.InputError, match=words):
        rlcli.model(**{"start": 0, "actions": ["go"], "transitions": stay} | given)


def test_the_sample_shop_has_the_values_of_its_rules(configs):
    def day(shelf, order):
        for customers in product((0, 1), repeat=4):
            left = max(shelf - sum(customers), 0)
            yield 1 / 16, left + order, 5 * (shelf - left) - left / 5 - 3 * (order > 0) - 2 * order

    days = {shelf: [list(day(shelf, order)) for order in range(6 - shelf)] for shelf in range(6)}
    solution = rlcli.solve(configs / "problems" / "shop.yaml", **{"env.capacity": 5})
    assert solution.start_value == pytest.approx(by_iteration(days, 0.95)[0], abs=1e-5)


def test_the_sample_racetracks_best_policy_earns_its_value_on_the_real_track(configs):
    solution = rlcli.solve(config := configs / "problems" / "racetrack.yaml")
    track = f"{config.with_suffix('.py')}:Racetrack"
    played = rlcli.evaluate("optimal", env=track, gamma=1, max_steps=30, reset_seeds="0-999")
    assert played.metrics["greedy_return"]["mean"] == pytest.approx(solution.start_value, abs=0.1)
    variables = solution.mdp.names.states.variables
    assert [each.name for each in variables] == ["row", "column", "up", "right"]
