"""Training and scoring under the average objective."""

import numpy as np
import pytest

import rlcli

BEST_GAIN = 2.747642
# A lap of period 2 that pays 3 in all, or 1 a step for staying.
LAP = """
start: a
transitions:
  a: {stay: {reward: 1, to: a}, go: {to: b}}
  b: {back: {reward: 3, to: a}}
"""
# One rich step leads into a poor place for good.
TRAP = """
start: a
transitions:
  a: {stay: {reward: 2, to: a}, fall: {reward: 50, to: pit}}
  pit: {stay: {reward: 1, to: pit}}
"""


@pytest.mark.parametrize("name", ["differential-sarsa", "differential-q"])
def test_the_update_is_the_textbooks(write, name):
    model = "start: a\ntransitions: {a: {go: {reward: 1, to: b}}, b: {go: {reward: 5, to: a}}}"
    algorithm = {"name": name, "beta": 0.25}
    run = rlcli.train(env=str(write("m.yaml", model)), algorithm=algorithm, alpha=0.5, steps=9)
    q, gain = [0, 0], 0
    for step in range(9):
        state = step % 2
        error = (1, 5)[state] - gain + q[1 - state] - q[state]
        q[state], gain = q[state] + 0.5 * error, gain + 0.25 * error
    assert run.q_tables[0, :, 0] == pytest.approx(q)
    assert run.scores["estimated_gain"] == pytest.approx(gain)
    assert run.scores["greedy_gain"] == pytest.approx(3)
    assert run.scores["train_gain"] == pytest.approx(25 / 9)


def test_differential_q_finds_the_best_gain_and_sarsa_that_of_its_own_play(write):
    task = {"env": str(write("m.yaml", LAP)), "epsilon": 1, "steps": 20_000, "seeds": 5}
    q, sarsa = (rlcli.train(**task, algorithm=f"differential-{name}") for name in ("q", "sarsa"))
    assert q.scores["estimated_gain"] == pytest.approx(1.5, abs=1e-3)
    assert sarsa.scores["estimated_gain"].mean() == pytest.approx(4 / 3, abs=0.03)
    assert q.scores["greedy_gain"].tolist() == [1.5] * 5
    assert q.summary["baselines"]["random"]["greedy_gain"] == pytest.approx(4 / 3)
    # A third of the steps stay, and each gives away half a unit of bias.
    assert q.scores["regret"].mean() == pytest.approx(20_000 / 6, rel=0.03)


def test_example_10_2():
    seeds = 40
    run = rlcli.train(
        env="access-control",
        algorithm={"name": "differential-sarsa", "beta": 0.01},
        alpha=0.01,
        epsilon=0.1,
        steps=200_000,
        seeds=seeds,
    )
    allowed = 4 * 0.0077 * (1 / seeds + 1 / 1000) ** 0.5
    assert run.scores["total_reward"].mean() / 200_000 == pytest.approx(2.5961, abs=allowed)
    assert run.optimal("greedy_gain") == pytest.approx(BEST_GAIN, abs=1e-6)
    assert run.scores["value_gap"] == pytest.approx(BEST_GAIN - run.scores["greedy_gain"], abs=1e-6)
    assert run.curve("value_gap", 3).values[:, -1] == pytest.approx(run.scores["value_gap"][:3])
    assert rlcli.evaluate(run).scores["greedy_gain"] == pytest.approx(run.scores["greedy_gain"])

    model = run.model()
    moves = np.zeros((44, 2, 44))
    np.add.at(
        moves,
        (model.sources(), model.each_outcome(np.arange(2)), model.next_state),
        model.probability,
    )
    chosen = np.arange(44), run.q_tables[0].argmax(axis=1)
    settled = model.start @ np.linalg.matrix_power(moves[chosen], 2**12)
    gain = settled @ model.expected(model.reward)[chosen]
    assert run.scores["greedy_gain"][0] == pytest.approx(gain, abs=1e-9)


def test_a_discounting_method_is_scored_by_its_gain(write):
    task = {"env": str(write("m.yaml", TRAP)), "objective": "average", "gamma": 0.5, "seeds": 3}
    run = rlcli.train(**task, episodes=200, max_steps=5)
    assert run.scores["greedy_gain"].tolist() == run.scores["value_gap"].tolist() == [1] * 3
    assert "regret" not in run.metrics  # A fall costs without bound.


def test_a_chain_that_takes_long_to_settle_is_scored_exactly(write):
    model = """
start: a
transitions:
  a: {go: [{p: 0.999999, to: a}, {p: 0.000001, to: b}]}
  b: {go: [{p: 0.999997, reward: 8, to: b}, {p: 0.000003, reward: 8, to: a}]}
"""
    scored = rlcli.evaluate("random", env=str(write("m.yaml", model)), objective="average")
    assert scored.scores["greedy_gain"] == pytest.approx(2, abs=1e-6)


def test_each_garnet_has_its_own_gain():
    run = rlcli.train(env="garnet", algorithm="differential-q", steps=2000, seeds=3)
    for seed, best in enumerate(run.scores["greedy_gain"] + run.scores["value_gap"]):
        solved = rlcli.solve(env={"name": "garnet", "instance": seed}, objective="average")
        assert best == pytest.approx(solved.gain, abs=1e-6)


@pytest.mark.parametrize("why", [{"algorithm": "differential-q"}, {"horizon": None}], ids=str)
def test_a_presets_horizon_is_dropped_for_good(why):
    run = rlcli.train(env="riverswim", **why, steps=500, seeds=2)
    assert run.q_tables.shape == (2, 6, 2)
    assert np.array_equal(rlcli.train(run.path / "config.yaml").q_tables, run.q_tables)


def test_a_learner_that_discounts_does_not_keep_the_gamma_of_a_dropped_horizon():
    run = rlcli.train(env="riverswim", objective="average", steps=50, seeds=1)
    assert run.settings["gamma"] == 0.99


def test_a_comparison_goes_by_the_reward_a_step(cli, refused):
    line = "compare differential-q qlearning --env forest --steps 300 --gamma 0.1 --seeds 5"
    assert "--objective average" in refused(*line.split())
    found = cli(*line.split(), "--objective", "average", "--json").json
    assert found["verdict_on"] == {"learning": "train_gain", "greedy": "greedy_gain"}
    assert "value_gap" in {gap["metric"] for gap in found["differences"]}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--env cliff --algorithm differential-q", "can end from state '35"),
        ("--env CartPole-v1 --algorithm differential-sarsa", "random play. Use qlearning or sarsa"),
        ("--env cliff --objective average", "Leave out `objective`"),
        ("--env forest --algorithm differential-q --objective discounted", "does not discount"),
        ("--env forest --algorithm td --objective average", "learns discounted values"),
    ],
)
def test_what_has_no_long_run_is_refused(refused, line, words):
    assert words in refused("train", *line.split())


@pytest.mark.parametrize("name", ["reinforce", "monte-carlo", "off-policy-mc"])
def test_a_method_that_waits_for_an_end_is_refused_an_unbroken_run(refused, name):
    said = refused("train", "--env", "forest", "--objective", "average", "--algorithm", name)
    assert "learns when an episode is over" in said
    assert "max_steps" in said
