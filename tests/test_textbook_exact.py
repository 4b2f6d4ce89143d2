"""The classic problems' exact answers, to the digits given."""

import numpy as np
import pytest

import rlcli


def to_digits(expected, digits=6):
    return pytest.approx(expected, abs=0.51 * 10.0**-digits, rel=0)


def solved(env, **settings):
    return rlcli.solve(env=env, tolerance=1e-9, **settings)


def by_state(solution, key):
    summary = solution.summary
    return dict(zip(summary["states"], summary[key], strict=True))


def policy_file(write, actions):
    rows = [f'"{state}",{action}\n' for state, action in actions.items()]
    return str(write("policy.csv", "state,action\n" + "".join(rows)))


@pytest.mark.parametrize(
    ("policy", "top_row"),
    [
        ("random", [3.308996, 8.789292, 4.427619, 5.322368, 1.492179]),
        ("optimal", [21.977485, 24.419428, 21.977485, 19.419428, 17.477485]),
    ],
)
def test_the_jump_grid_has_the_values_of_figures_3_2_and_3_5(policy, top_row):
    assert solved("jump-grid", policy=policy).values[:5] == to_digits(top_row)


@pytest.mark.parametrize(
    ("sweeps", "top_row"),
    [
        (1, [0, -1, -1, -1]),
        (2, [0, -1.75, -2, -2]),
        (3, [0, -2.4375, -2.9375, -3]),
        (None, [0, -14, -20, -22]),
    ],
)
def test_sweeps_of_the_corner_grid_match_figure_4_1(sweeps, top_row):
    assert solved("corner-grid", policy="random", sweeps=sweeps).values[:4] == to_digits(top_row)


def test_policy_iteration_solves_the_car_rental_in_five_rounds():
    solution = solved("car-rental", method="policy")
    values, moves = solution.values.reshape(21, 21), solution.policy.reshape(21, 21) - 5
    assert np.isfinite(solution.q).sum() == 4221
    assert values.diagonal()[::10] == to_digits([421.414063, 574.948324, 636.989607])
    assert [moves[20, 0], moves[10, 10], moves[0, 20]] == [5, 0, -4]
    assert solution.summary["changed"] == [318, 272, 79, 8, 0]


def test_the_gambler_has_the_values_of_figure_4_3():
    solution = solved("gambler")
    expected = [0.0020656, 0.16, 0.4, 0.4030984, 0.64, 0.9643330]
    assert solution.values[[1, 25, 50, 51, 75, 99]] == to_digits(expected, 7)
    assert solution.summary["ties"]["51"] == [1, 49]


def test_blackjack_played_perfectly_loses_four_cents_a_hand():
    solution = solved("blackjack")
    stick = solution.summary["actions"].index("stick")
    assert solution.start_value == to_digits(-0.043113)
    assert by_state(solution, "q")["(20, 10, 0)"][stick] == to_digits(0.434958)


def test_sticking_only_on_20_or_21_loses_a_third_a_hand(configs):
    solution = solved("blackjack", policy=str(configs / "textbook" / "stick-on-20.csv"))
    assert solution.start_value == to_digits(-0.350111)
    assert by_state(solution, "values")["(13, 2, 1)"] == to_digits(-0.277204)


def test_random_walk_values_lie_on_a_line():
    assert solved("random-walk", policy="random").values == to_digits(np.arange(1, 6) / 6)
    assert solved("random-walk-19", policy="random").values == to_digits(np.arange(-9, 10) / 10)


@pytest.mark.parametrize(
    ("options", "steps"),
    [({}, 15), ({"moves": "king"}, 7), ({"moves": "king", "stochastic_wind": True}, 10.964609)],
)
def test_the_fewest_steps_across_the_windy_grid(options, steps):
    assert solved({"name": "windy", **options}).start_value == to_digits(-steps)


@pytest.mark.parametrize(("gamma", "value"), [(1, -13), (0.95, -9.733158)])
def test_the_optimal_value_of_the_cliff(gamma, value):
    assert solved("cliff", gamma=gamma).start_value == to_digits(value)


@pytest.mark.parametrize(("random_ties", "expected"), [(True, -50.800048), (False, -45.803322)])
def test_exploring_around_the_optimal_cliff_path_costs_about_37(random_ties, expected):
    solution = solved("cliff", gamma=1)
    mdp, q = solution.mdp, np.nan_to_num(solution.q, neginf=0).round(6)
    best = q == q.max(axis=1, keepdims=True) if random_ties else np.eye(4)[q.argmax(axis=1)]
    policy = 0.1 / 4 + 0.9 * best / best.sum(axis=1, keepdims=True)
    state, action = np.nonzero(mdp.legal)  # Each pair has one outcome.
    moves, rewards = np.zeros((48, 48)), np.zeros(48)
    np.add.at(moves, (state, mdp.next_state), policy[state, action] * ~mdp.terminated)
    np.add.at(rewards, state, policy[state, action] * mdp.reward)
    assert np.linalg.solve(np.eye(48) - moves, rewards)[36] == to_digits(expected)


@pytest.mark.parametrize(
    ("env", "steps"), [("dyna-maze", 14), ("blocking-maze", 16), ("shortcut-maze", 10)]
)
def test_the_shortest_way_through_each_maze_in_its_final_form(env, steps):
    assert solved(env).start_value == to_digits(0.95 ** (steps - 1))


@pytest.mark.parametrize(("env", "steps"), [("blocking-maze", 10), ("shortcut-maze", 16)])
def test_the_shortest_way_before_a_maze_changes(env, steps):
    run = rlcli.train(env={"name": env, "change_at": 3000}, steps=3000, seeds=10)
    assert np.nanmin(run.lengths) == steps


def test_the_expected_length_of_a_random_walk_through_the_dyna_maze():
    mdp = solved("dyna-maze").mdp
    moves = np.zeros((54, 54))
    np.add.at(moves, (np.nonzero(mdp.legal)[0], mdp.next_state), ~mdp.terminated / 4)
    assert np.linalg.solve(np.eye(54) - moves, np.ones(54)) @ mdp.start == to_digits(868.725428)


def test_the_forest_is_best_left_to_grow():
    solution = solved("forest")
    assert solution.values == to_digits([26.244, 29.484, 33.484])
    assert solution.summary["policy"] == ["wait"] * 3


def test_always_swimming_right_is_just_short_of_optimal(write):
    always_right = policy_file(write, dict.fromkeys(range(6), "right"))
    assert solved("riverswim").start_value == to_digits(3.397264)
    assert solved("riverswim", policy=always_right).start_value == to_digits(3.396637)
