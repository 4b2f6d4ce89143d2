"""The classic learning curves, against figures from thousands of independently simulated seeds."""

import math

import numpy as np
import pytest

import rlcli

NO_CAP = 1_000_000


def assert_mean(sample, mean, sd, reference_seeds=5000):
    """Within four standard errors of the difference between the two means."""
    allowed = 4 * sd * math.sqrt(1 / len(sample) + 1 / reference_seeds)
    assert np.mean(sample) == pytest.approx(mean, abs=allowed)


def assert_share(flags, share, reference_seeds=5000):
    if 0.001 < share < 0.999:
        assert_mean(flags, share, math.sqrt(share * (1 - share)), reference_seeds)
    else:
        strays = np.count_nonzero(flags != round(share))
        assert strays <= 2 * math.ceil(len(flags) / 1000)


def episodes_done_by(run, step):
    return (run.lengths.cumsum(axis=1) <= step).sum(axis=1)


def test_td_beats_monte_carlo_on_the_random_walk():
    errors = {
        ("td", 0.05): (0.0354, 0.0167),
        ("td", 0.1): (0.0557, 0.0233),
        ("mc-prediction", 0.01): (0.0975, 0.0234),
        ("mc-prediction", 0.03): (0.0947, 0.0489),
    }
    items = [{"name": name, "alpha": alpha} for name, alpha in errors]
    group = rlcli.compare(items, env="random-walk", seeds=2000)
    assert group.summary["verdict"] == {"prediction": "On RMS error, td alpha=0.05 does best."}
    td, monte_carlo = (run.curve("rms_error").mean for run in group.runs[1:3])
    assert (td < monte_carlo)[2:].all()
    for run, error in zip(group.runs, errors.values(), strict=True):
        assert_mean(run.scores["rms_error"], *error)


def error_over_ten_episodes(algorithm, alpha):
    runs = [
        rlcli.train(env="random-walk-19", algorithm=algorithm, alpha=alpha, episodes=k, seeds=1000)
        for k in range(1, 11)
    ]
    errors = [run.q_tables[:, :, 0] - np.arange(-9, 10) / 10 for run in runs]
    return np.sqrt(np.square(errors).mean(axis=2)).mean(axis=0)


def accumulating(lambda_):
    return {"name": "td-lambda", "lambda": lambda_, "traces": "accumulating"}


def test_four_step_td_on_the_long_walk():
    assert_mean(error_over_ten_episodes({"name": "n-step-td", "n": 4}, 0.4), 0.2641, 0.0483)


def test_td_lambda_on_the_long_walk():
    assert_mean(error_over_ten_episodes(accumulating(0.8), 0.3), 0.2627, 0.0494)


def test_accumulating_traces_diverge_at_a_step_size_of_one():
    errors = error_over_ten_episodes(accumulating(0.9), 1)
    assert_share(errors > 10, 0.9976)
    assert 1e12 < np.median(errors) < 1e14


@pytest.mark.parametrize(
    ("options", "episodes"),
    [
        ({}, (159.91, 9.80)),
        ({"moves": "king"}, (247.92, 16.18)),
        ({"moves": "king", "stochastic_wind": True}, (59.38, 8.74)),
    ],
)
def test_sarsa_crosses_the_windy_grid_this_often_in_8000_steps(options, episodes):
    run = rlcli.train(env={"name": "windy", **options}, seeds=500)
    assert_mean(run.scores["episodes"], *episodes)
    assert run.curve("episodes").values[:, -1].tolist() == run.scores["episodes"].tolist()


@pytest.mark.parametrize(
    ("algorithm", "earned"),
    [("qlearning", (-50.22, 7.12)), ("sarsa", (-26.80, 6.33)), ("expected-sarsa", (-20.81, 2.03))],
)
def test_returns_on_the_undiscounted_cliff(algorithm, earned):
    run = rlcli.train(env="cliff", algorithm=algorithm, gamma=1, max_steps=NO_CAP, seeds=500)
    assert_mean(run.returns[:, 400:].mean(axis=1), *earned)


@pytest.mark.parametrize(
    ("algorithm", "epsilon", "earned", "paths"),
    [
        ("qlearning", 0.1, (-50.22, 7.10), {13: 1}),
        ("sarsa", 0.1, (-29.31, 11.35), {15: 0.0008, 17: 0.7578, 19: 0.0632, "loop": 0.1782}),
        ("expected-sarsa", 0.1, (-20.79, 2.01), {15: 1}),
        ("qlearning", 0.3, (-202.07, 23.66), {13: 1}),
        ("sarsa", 0.3, (-91.15, 35.99), {15: 0.0002, 17: 0.3222, 19: 0.0294, "loop": 0.6482}),
    ],
)
def test_returns_and_greedy_paths_on_the_capped_cliff(algorithm, epsilon, earned, paths):
    run = rlcli.train(env="cliff", algorithm=algorithm, epsilon=epsilon, seeds=500)
    assert_mean(run.scores["final_return"], *earned)
    walks = [run.greedy_path(position) for position in range(500)]
    kinds = [min(walk["steps"], 19) if walk["end"] == "goal" else walk["end"] for walk in walks]
    for kind, share in paths.items():  # 19 stands for 19 or more.
        assert_share(np.array([each == kind for each in kinds]), share)


@pytest.mark.parametrize(
    ("algorithm", "share_by_episode", "overall"),
    [
        ("qlearning", {20: 0.939, 300: 0.119}, (0.3793, 0.1484)),
        ("double-q", {1: 0.500, 300: 0.069}, (0.1164, 0.0714)),
    ],
)
def test_double_q_is_not_lured_by_lucky_bets(algorithm, share_by_episode, overall):
    went_left = rlcli.train(env="max-bias", algorithm=algorithm, seeds=4000).lengths == 2
    assert_mean(went_left.mean(axis=1), *overall, reference_seeds=100_000)
    for episode, share in share_by_episode.items():
        assert_share(went_left[:, episode - 1], share, reference_seeds=100_000)


@pytest.mark.parametrize(
    ("planning_steps", "lengths"),
    [
        (0, [(692.90, 626.75), (273.09, 221.59), (130.75, 102.67), (18.64, 5.35)]),
        (5, [(148.69, 66.78), (23.14, 11.66), (17.04, 2.62), (16.84, 2.51)]),
        (50, [(39.49, 10.18), (17.04, 3.03), (16.98, 3.04), (16.82, 2.89)]),
    ],
)
def test_planning_shortens_the_episodes_in_the_dyna_maze(planning_steps, lengths):
    algorithm = {"name": "dyna-q", "planning_steps": planning_steps}
    run = rlcli.train(env="dyna-maze", algorithm=algorithm, episodes=30, seeds=300)
    for episode, length in zip((2, 5, 10, 30), lengths, strict=True):
        assert_mean(run.lengths[:, episode - 1], *length)


@pytest.mark.parametrize(
    ("env", "algorithm", "reward_by_step"),
    [
        ("blocking-maze", "dyna-q", {1000: (45.20, 24.83), 3000: (74.94, 39.58)}),
        ("blocking-maze", "dyna-q-plus", {1000: (70.61, 8.18), 3000: (162.50, 7.56)}),
        ("shortcut-maze", "dyna-q", {3000: (122.56, 31.80), 6000: (287.13, 31.59)}),
        ("shortcut-maze", "dyna-q-plus", {3000: (136.28, 3.69), 6000: (364.53, 8.10)}),
    ],
)
def test_the_bonus_helps_when_a_maze_changes(env, algorithm, reward_by_step):
    run = rlcli.train(env=env, algorithm=algorithm, seeds=100)
    curve = run.curve("total_reward")
    assert curve.unit == "step"
    assert curve.values[:, -1].tolist() == run.scores["total_reward"].tolist()
    for step, reward in reward_by_step.items():  # Each episode pays 1.
        assert_mean(episodes_done_by(run, step), *reward, reference_seeds=2000)
        drawn = np.interp(step, curve.time, curve.mean)
        assert drawn == pytest.approx(episodes_done_by(run, step).mean(), abs=0.5)
