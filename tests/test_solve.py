from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlcli
from rlcli.errors import NoFiniteValue
from rlcli.exact.bellman import Dynamics
from rlcli.exact.solver import optimum, within
from rlcli.mdp.model import Transition, from_transitions

METHODS = ["auto", "value", "policy", "modified"]
LAKE = {"name": "FrozenLake-v1"}

# The environment, its optimal value at γ 0.9, 0.95, 0.99 and 1, its limit, and the best within it.
GYMNASIUM = [
    (LAKE, [0.068891, 0.180472, 0.542026, 0.823529], 100, 0.744190),
    (LAKE | {"is_slippery": False}, [0.590490, 0.773781, 0.950990, 1], 100, 1),
    (LAKE | {"map_name": "8x8"}, [0.006411, 0.048250, 0.414640, 1], 100, 0.640719),
    ("FrozenLake8x8-v1", [0.006411, 0.048250, 0.414640, 1], 200, 0.913220),
    ("CliffWalking-v1", [-7.458134, -9.733158, -12.247898, -13], 200, -13),
    ("CliffWalkingSlippery-v1", [-9.936417, -18.756831, -46.352672, -64.709176], 200, -64.702308),
    ("Taxi-v4", [-1.263323, 1.729930, 6.327464, 7.93], 200, 7.93),
    (
        {"name": "Taxi-v4", "is_rainy": True},
        [-3.763147, -1.910009, 2.247629, 3.954575],
        200,
        3.954575,
    ),
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("env", "values"), [row[:2] for row in GYMNASIUM])
def test_gymnasiums_tables_have_their_known_values(env, values, method):
    found = [rlcli.solve(env=env, gamma=gamma, method=method) for gamma in (0.9, 0.95, 0.99, 1)]
    assert [each.start_value for each in found] == pytest.approx(values, abs=1.5e-6)
    assert all(each.error_bound <= 1e-6 for each in found[:3])


@pytest.mark.parametrize(("env", "limit", "best"), [(row[0], *row[2:]) for row in GYMNASIUM])
def test_the_best_within_the_step_limit_is_the_baseline_of_a_run(env, limit, best):
    assert rlcli.solve(env=env, gamma=1, horizon=limit).start_value == pytest.approx(best, abs=1e-6)
    run = rlcli.train(env=env, episodes=2, seeds=1, alpha=0.5, epsilon=0.1)
    assert run.summary["baselines"]["optimal"]["greedy_return"] == pytest.approx(best, abs=1e-6)


def chance_of_success(solution, steps):
    mdp, chance = solution.mdp, np.zeros(solution.mdp.n_states)
    for _ in range(steps):
        by_action = mdp.expected(np.where(mdp.terminated, mdp.success, chance[mdp.next_state]))
        chance = by_action[np.arange(mdp.n_states), solution.policy]
    return mdp.start @ chance


def test_the_optimal_policy_crosses_the_lake_in_time_74_times_in_100():
    solution = rlcli.solve(env=LAKE, gamma=0.99)
    assert chance_of_success(solution, 100) == pytest.approx(0.740165, abs=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("options", [{"map_name": "8x8"}, {"is_slippery": False}])
def test_at_gamma_1_the_policy_reaches_the_goal_though_circling_ties(options, method):
    solution = rlcli.solve(env=LAKE | options, gamma=1, method=method)
    assert chance_of_success(solution, 5000) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_the_four_by_three_grid_has_its_known_values(cli, configs, method):
    found = cli("solve", configs / "problems/four-by-three.yaml", "--method", method, "--json").json
    expected = [
        [0.851558, 0.907808, 0.957808, 0],
        [0.801558, 0, 0.700274, 0],
        [0.745308, 0.695308, 0.651416, 0.427925],
    ]
    assert found["values"] == pytest.approx(np.ravel(expected), abs=1e-6)
    assert found["policy"][8:] == ["up", "left", "left", "left"]


@pytest.mark.parametrize("method", METHODS)
def test_a_cycle_that_pays_at_gamma_1_is_refused_by_name(refused, write, method):
    write(
        "m.yaml",
        "transitions:\n  door: {enter: {to: mint}, leave: {end: true}}\n"
        "  mint: {print: {reward: 1, to: mint}, leave: {end: true}}",
    )
    assert "'mint'" in refused("solve", "--env", "m.yaml", "--gamma", 1, "--method", method)


@pytest.mark.parametrize("env", ["forest", "frozenlake"])
def test_value_iteration_takes_the_rounds_of_a_students_own(env):
    solution = rlcli.solve(env=env, gamma=0.9, method="value", tolerance=1e-4)
    mdp, values, residuals = solution.mdp, 0 * solution.values, [np.inf]
    while residuals[-1] * 0.9 / (1 - 0.9) > 1e-4:
        later = np.where(mdp.terminated, 0, values[mdp.next_state])
        before, values = values, mdp.expected(mdp.reward + 0.9 * later).max(axis=1)
        residuals.append(abs(values - before).max())
    assert solution.summary["residuals"] == pytest.approx(residuals[1:])


def test_policy_iteration_goes_on_until_no_action_changes():
    solution = rlcli.solve(env=LAKE | {"map_name": "8x8"}, gamma=0.3, method="policy")
    *earlier, last = solution.summary["changed"]
    assert last == 0
    assert min(earlier) > 0


@pytest.mark.parametrize("right", [0.5, 2 - 2**0.5, 0.9])
def test_the_short_corridor_has_its_closed_form(right):
    mdp = rlcli.solve(env="short-corridor").mdp
    assert len(set(mdp.row_of[mdp.acting])) == 1
    chain = mdp.under(np.tile([1 - right, right], (mdp.n_states, 1)))
    assert optimum(chain, 1).values[0] == pytest.approx(-2 * (2 - right) / (right * (1 - right)))


def test_sweeps_are_synchronous_and_their_bound_is_honest():
    # One sweep gives the best rewards, 0, 1 and 4. Waiting then adds 0.9 * 0.9 of the next age's.
    solution = rlcli.solve(env="forest", gamma=0.9, sweeps=2)
    assert solution.values == pytest.approx([0.81, 3.24, 7.24])
    assert solution.error_bound >= 33.484 - 7.24
    assert rlcli.solve(env="cliff", gamma=1, sweeps=2).error_bound is None


def test_ties_are_drawn_and_listed(cli, write):
    write("open.txt", "S.\n.G")
    assert "→↓ ↓ → G" in cli("solve", "--env", "open.txt").said
    assert cli("solve", "--env", "open.txt", "--json").json["ties"] == {"0": ["right", "down"]}


def test_wide_q_tables_are_split_to_fit_the_terminal(cli):
    printed = cli("solve", "--env", "taxi", "--q").stdout
    assert max(map(len, printed.splitlines())) <= 80
    assert "taxi (0, 0), passenger at red, to green" in printed
    assert "Q dropoff" in printed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--env cliff --method newton", "'value'"),
        ("--env cliff --tolerance 0", "tolerance"),
        ("--env cliff --sweeps 0", "sweeps"),
        ("--env cliff --sweeps 2 --horizon 3", "not both"),
        ("--env cliff --horizon 3 --method policy", "does not go with"),
        ("--env cliff --shaped", "there is none"),
        ("--env forest --gamma 1", "pays for ever"),
        ("--env CartPole-v1", "its states are continuous"),
    ],
)
def test_questions_without_an_answer_are_refused(refused, arguments, words):
    assert words in refused("solve", *arguments.split())


@st.composite
def models(draw, costs_only=False):
    """Up to four states, with illegal actions, free cycles and traps."""
    size = draw(st.integers(1, 4))
    rows = []
    for state in range(size):
        for action in sorted(draw(st.sets(st.integers(0, 2), min_size=1))):
            weights = draw(st.lists(st.integers(1, 3), min_size=1, max_size=2))
            for weight in weights:
                target = draw(st.integers(0, size))
                ends = target == size
                pays = [0, 0, -1, -2.5] + ([1, 3] if ends or not costs_only else [])
                reward, chance = draw(st.sampled_from(pays)), weight / sum(weights)
                rows.append(
                    Transition(state, action, None if ends else target, reward, chance, ends)
                )
    return rows


def chain(rows, policy):
    moves, rewards = np.zeros((len(policy), len(policy))), np.zeros(len(policy))
    for row in rows:
        if policy[row.state] == row.action:
            rewards[row.state] += row.probability * row.reward
            if not row.terminated:
                moves[row.state, row.next_state] += row.probability
    return moves, rewards


def value_of(rows, policy, gamma):
    """The sum over 2**26 steps, by doubling. What is still falling by then has no floor."""
    moves, total = chain(rows, policy)
    moves *= gamma
    for _ in range(26):
        total, moves = total + moves @ total, moves @ moves
    return np.where(total < -1e5, -np.inf, total)


def every_policy(rows):
    states = range(rows[-1].state + 1)
    return product(*({row.action for row in rows if row.state == state} for state in states))


def solved(rows, gamma, method, tolerance=1e-6):
    mdp = from_transitions(rows, 0)
    best = optimum(mdp, gamma, method, tolerance)
    return best, [mdp.names.actions[action] for action in best.policy]


@pytest.mark.parametrize("method", METHODS)
@given(models(), st.sampled_from([0, 0.5, 0.9, 0.999]), st.sampled_from([1e-6, 0.1]))
def test_discounted_values_are_within_their_bound_of_brute_force(method, rows, gamma, tolerance):
    truth = np.max([value_of(rows, policy, gamma) for policy in every_policy(rows)], axis=0)
    best, policy = solved(rows, gamma, method, tolerance)
    assert best.error_bound <= tolerance
    assert np.abs(best.values - truth).max() <= best.error_bound + 1e-9
    if tolerance == 1e-6:
        assert value_of(rows, policy, gamma) == pytest.approx(truth, abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=80)
@given(models(costs_only=True))
def test_undiscounted_values_and_policies_match_brute_force(method, rows):
    truth = np.max([value_of(rows, policy, 1) for policy in every_policy(rows)], axis=0)
    if truth[0] == -np.inf:
        with pytest.raises(NoFiniteValue):
            solved(rows, 1, method)
        return
    best, policy = solved(rows, 1, method)
    assert best.values == pytest.approx(truth, abs=min(best.error_bound or 1, 1e-6) + 1e-10)
    assert value_of(rows, policy, 1) == pytest.approx(truth, abs=1e-6)

    def ends(policy):
        return np.linalg.matrix_power(chain(rows, policy)[0], 2**16)[0].sum() < 1e-9

    optimal = [each for each in every_policy(rows) if value_of(rows, each, 1)[0] > truth[0] - 1e-9]
    assert ends(policy) == any(map(ends, optimal))


@given(models(), st.sampled_from([0.5, 1]), st.integers(1, 4))
def test_a_horizon_matches_a_search_of_every_future(rows, gamma, horizon):
    def search(state, left):
        worth = {}
        for row in rows:
            if row.state == state:
                later = 0 if row.terminated or left == 1 else search(row.next_state, left - 1)
                gain = row.probability * (row.reward + gamma * later)
                worth[row.action] = worth.get(row.action, 0) + gain
        return max(worth.values())

    found = within(Dynamics.of(from_transitions(rows, 0)), gamma, horizon).values
    assert found == pytest.approx([search(state, horizon) for state in range(len(found))])


@pytest.mark.parametrize("rows, is_walled_in", [("S.#..\n..#.G", True), ("S.#..\n....G", False)])
def test_a_goal_that_is_walled_in_is_pointed_out(cli, write, rows, is_walled_in):
    said = cli("solve", "--env", write("map.txt", rows), "--method", "value-iteration").said
    assert ("The goal cannot be reached" in said) == is_walled_in
