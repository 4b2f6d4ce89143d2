"""Importance sampling and exploring starts."""

import numpy as np
import pytest

import rlcli

# Left pays 8, and right pays 4.
FORK = """
start: a
transitions:
  a: {go: {to: b}}
  b: {left: {reward: 8, end: true}, right: {reward: 4, end: true}}
"""
MOSTLY_LEFT = "state,action,probability\na,go,1\nb,left,0.75\nb,right,0.25\n"


def predicting(weighting="weighted", **options):
    return {"name": "off-policy-mc-prediction", "weighting": weighting, **options}


@pytest.mark.parametrize("weighting", ["ordinary", "weighted"])
def test_prediction_is_the_textbooks_two_sums(write, weighting):
    task = {"env": str(write("m.yaml", FORK)), "policy": str(write("p.csv", MOSTLY_LEFT))}
    run = rlcli.train(**task, algorithm=predicting(weighting), gamma=0.5, episodes=9, seeds=5)
    ratios = np.where(run.returns == 8, 0.75, 0.25) / 0.5
    value = (ratios * run.returns).sum(axis=1) / (9 if weighting == "ordinary" else ratios.sum(1))
    assert run.q_tables[:, :2, 0] == pytest.approx(np.c_[value / 2, value])
    assert run.scores["start_error"] == pytest.approx((value / 2 - 3.5) ** 2)


@pytest.mark.parametrize("weighting", ["ordinary", "weighted"])
@pytest.mark.parametrize("first_visit", [True, False])
def test_with_equal_policies_it_is_plain_monte_carlo(weighting, first_visit):
    task = {"env": "frozenlake", "policy": "optimal", "episodes": 50, "seeds": 3}
    weighed = predicting(weighting, first_visit=first_visit)
    plain = {"name": "mc-prediction", "sample_average": True, "first_visit": first_visit}
    ours = rlcli.train(**task, algorithm=weighed, behaviour="optimal").q_tables
    assert ours.max() > 0.5
    assert ours == pytest.approx(rlcli.train(**task, algorithm=plain).q_tables)


def test_off_policy_control_with_no_exploring_is_plain_monte_carlo(write, uncompiled):
    model = "start: a\ntransitions: {a: {go: [{p: 0.7, reward: 1, to: a}, {p: 0.3, end: true}]}}"
    task = {"env": str(write("m.yaml", model)), "episodes": 50, "seeds": 3}
    plain = {"name": "monte-carlo", "sample_average": True, "first_visit": False}
    ours = rlcli.train(**task, algorithm="off-policy-mc").q_tables
    assert ours == pytest.approx(rlcli.train(**task, algorithm=plain).q_tables)


@pytest.mark.parametrize(
    "exploring", [{"epsilon": 0.5}, {"exploration": {"name": "softmax", "temperature": 4}}], ids=str
)
@pytest.mark.parametrize(("weighting", "within"), [("weighted", 0.01), ("ordinary", 0.15)])
def test_control_learns_the_greedy_policys_value_whatever_explores(
    write, exploring, weighting, within
):
    algorithm = {"name": "off-policy-mc", "weighting": weighting}
    task = {"env": str(write("m.yaml", FORK)), "gamma": 1, "episodes": 4000, "seeds": 4}
    run = rlcli.train(**task, algorithm=algorithm, **exploring)
    assert run.scores["train_return"].mean() < 7.1
    assert run.q_tables[:, 0, 0].mean() == pytest.approx(8, abs=within)


@pytest.mark.parametrize(
    ("weighting", "episodes", "error", "spread"),
    [
        ("ordinary", 10, 0.998, 2.695),
        ("weighted", 10, 0.511, 0.543),
        ("ordinary", 1000, 0.0101, 0.0147),
        ("weighted", 1000, 0.0094, 0.0133),
    ],
)
def test_figure_5_3(configs, weighting, episodes, error, spread):
    seeds = 1000 if episodes == 10 else 300
    run = rlcli.train(
        env="blackjack",
        algorithm=predicting(weighting),
        policy=configs / "textbook/stick-on-20.csv",
        starts={"train": "(13, 2, 1)", "eval": "(13, 2, 1)"},
        episodes=episodes,
        seeds=seeds,
    )
    start = run.names.rows.get("(13, 2, 1)")
    assert run.scores["start_error"] == pytest.approx(
        (run.q_tables[:, start, 0] + 0.277204) ** 2, abs=1e-4
    )
    allowed = 4 * spread * (1 / seeds + 1 / 20_000) ** 0.5
    assert run.scores["start_error"].mean() == pytest.approx(error, abs=allowed)


def test_a_behaviour_must_cover_the_policy_where_that_goes(refused, write):
    write("m.yaml", FORK.replace("{go: {to: b}}", "{go: {to: b}, stop: {end: true}}"))
    write("left.csv", "state,action\na,go\nb,left\n")
    write("stop.csv", "state,action\na,stop\nb,right\n")
    write("either.csv", "state,action,probability\na,go,0.5\na,stop,0.5\nb,left,1\n")
    line = "train", "--env", "m.yaml", "--algorithm", "off-policy-mc-prediction"
    said = refused(*line, "--set", "behaviour=left.csv")
    assert "behaviour: it never takes 'stop' in state 'a'" in said
    assert "mc-prediction" in said
    settings = {"env": "m.yaml", "algorithm": predicting(), "episodes": 50, "seeds": 1}
    run = rlcli.train(**settings, policy="stop.csv", behaviour="either.csv")
    assert run.scores["rms_error"] == 0
    # The run keeps both files.
    assert rlcli.train(run.path / "config.yaml").settings["behaviour"].endswith("either.csv")


@pytest.mark.parametrize(
    ("algorithm", "setting", "words"),
    [
        ("off-policy-mc", "exploration=ucb", "or use tree-backup"),
        ("off-policy-mc", "behaviour=random", "off-policy-mc-prediction"),
        ("reinforce", "exploring_starts=true", "Use monte-carlo"),
    ],
)
def test_what_cannot_work_is_refused(refused, algorithm, setting, words):
    assert words in refused("train", "--env", "cliff", "--algorithm", algorithm, "--set", setting)


def test_exploring_starts_try_every_pair_within_reach_equally(write):
    model = FORK + "  nowhere: {go: {reward: 100, end: true}}\n"
    model = model.replace("{go: {to: b}}", "{go: {reward: 1, to: b}, stop: {end: true}}")
    task = {"env": str(write("m.yaml", model)), "gamma": 1, "episodes": 4000, "seeds": 1}
    algorithm = {"name": "monte-carlo", "sample_average": True}
    run = rlcli.train(**task, algorithm=algorithm, epsilon=0, exploring_starts=True)
    earned, times = np.unique(run.returns[0, 100:], return_counts=True)
    assert earned.tolist() == [0, 4, 8, 9]  # Only the first action is ever a poor one.
    assert times / 3900 == pytest.approx(0.25, abs=0.03)
    assert run.scores["greedy_return"] == 9  # It is scored from the task's own start.


def test_monte_carlo_with_exploring_starts_learns_blackjack():
    algorithm = {"name": "monte-carlo", "sample_average": True}
    task = {"env": "blackjack", "algorithm": algorithm, "epsilon": 0, "seeds": 2}
    assert rlcli.train(**task, exploring_starts=True).scores["value_gap"].mean() < 0.005
    assert rlcli.train(**task).scores["value_gap"].mean() > 0.02
