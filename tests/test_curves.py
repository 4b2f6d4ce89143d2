"""Time in steps, and the curves and metrics that rest on it."""

import csv
from pathlib import Path

import numpy as np
import pytest

import rlcli


def test_regret_and_best_actions_match_a_hand_calculation_from_trace():
    settings = {"env": {"map": ["S..", ".#.", "..G"], "goal_reward": -1}, "gamma": 1, "steps": 300}
    distance = {0: 4, 1: 3, 2: 2, 3: 3, 5: 1, 6: 2, 7: 1, 8: 0}
    updates = rlcli.trace(settings, seed=3, updates=300).updates
    # Each step costs 1, so its regret is 1 less the ground that it gains.
    regrets = [1 - distance[each["state"]] + distance[each["next_state"]] for each in updates]
    run = rlcli.train(settings, seed=3)
    curve = run.curve("regret")
    assert curve.values[0].tolist() == [sum(regrets[: int(step)]) for step in curve.time]
    assert run.scores["regret"][0] == sum(regrets) > 0
    assert run.scores["best_action"][0] == pytest.approx(regrets[-30:].count(0) / 30)
    assert run.scores["total_reward"][0] == -300


def test_the_curves_are_the_same_whether_a_run_is_cut_into_episodes_or_not(write):
    """There is one state, so starting again changes nothing."""
    env = write("one.csv", "state,action,next_state,reward,probability\na,work,a,1,1\na,rest,a,0,1")
    whole, cut = (
        rlcli.train(env=env, steps=2000, max_steps=limit, epsilon=0.3, gamma=0.5, seeds=3)
        for limit in (2000, 7)
    )
    assert (whole.scores["episodes"].tolist(), cut.scores["episodes"][0]) == ([1, 1, 1], 285)
    for name in ("return", "total_reward", "regret", "best_action", "value_gap", "q_error"):
        assert whole.curve(name).time.tolist() == cut.curve(name).time.tolist()
        assert whole.curve(name).values == pytest.approx(cut.curve(name).values)
    assert whole.curve("return").values[:, 50:].mean() == pytest.approx(0.85, abs=0.03)


def test_a_run_that_never_ends_has_checkpoints_along_the_way():
    run = rlcli.train(env="forest", steps=25_600, max_steps=25_600, seeds=2)
    assert run.curve("q_error").time.tolist() == [100 * n**2 for n in range(1, 17)]
    optimal = [[26.244, 23.6196], [29.484, 24.6196], [33.484, 25.6196]]
    errors = abs(run.q_tables - optimal).max(axis=(1, 2))
    assert run.scores["q_error"] == pytest.approx(errors, abs=1e-4)
    squares = ((run.q_tables - optimal) ** 2).mean(axis=(1, 2))
    assert run.curve("q_rms_error").values[:, -1] == pytest.approx(squares**0.5, abs=1e-4)


def test_under_a_step_budget_every_point_is_over_all_seeds():
    curve = rlcli.train(env="windy").curve("return")
    assert not np.isnan(curve.values).any()
    mean = curve.values.mean(axis=0)
    assert mean[0] < mean[20] < mean[50] < mean[-1] < -15


def test_the_optimal_line_is_that_of_the_curves_own_limit():
    run = rlcli.train(env="forest", max_steps=100, eval_max_steps=10, episodes=100, seeds=2)
    # Waiting is best, and pays 4 in the steps after two years without a fire.
    assert run.curve("return").optimum == pytest.approx(98 * 4 * 0.9**2, abs=0.5)
    assert run.optimal("greedy_return") == pytest.approx(8 * 4 * 0.9**2, abs=0.5)


def test_a_curve_can_be_chosen_exported_compared_and_selected_by(cli):
    few = "--env", "cliff", "--seeds", 5, "--episodes", 50
    assert "Regret" in cli("train", *few, "--curve", "regret").stdout
    run = rlcli.load_run()
    assert cli("export", "--as", "curves").status == 0
    rows = list(csv.DictReader(Path("curves.csv").read_text().splitlines()))
    own = [float(row["value"]) for row in rows if (row["curve"], row["seed"]) == ("length", "4")]
    assert own == run.lengths[4].tolist()
    assert "There are: return," in cli("report", "--curve", "regert").said

    gaps = cli("compare", "qlearning", "sarsa", *few, "--json").json["differences"]
    assert {gap["metric"] for gap in gaps} == {name for name in run.metrics if run.metrics[name]}
    grid = "--set", "sweep.epsilon=[0.5, 0.01]", "--set", "select=regret"
    assert cli("sweep", *few, *grid, "--json").json["best"]["settings"] == {"epsilon": 0.01}


def test_a_huge_cap_is_scored_exactly_without_a_sweep_for_each_step():
    run = rlcli.train(env="access-control", steps=10_000, max_steps=10**8, seeds=2)
    # The best policy earns 2.7476 a step, by a linear program.
    assert run.optimal("greedy_return") == pytest.approx(2.7476e8, rel=1e-4)
    assert (run.scores["greedy_return"] < run.optimal("greedy_return")).all()
