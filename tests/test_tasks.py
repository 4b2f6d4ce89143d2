"""Starts, horizon, shaping and history."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlcli

FOREVER = "transitions: {only: {stay: {reward: 1, to: only}}}"


def test_held_out_starts_are_never_trained_from():
    # The two rooms are walled apart, so nothing is learned about the lower one.
    rooms = {"map": ["S.G", "###", "..G"]}
    run = rlcli.train(env=rooms, starts={"train": [0], "eval": [6]})
    assert not run.visits[:, 6:].any()
    assert run.metrics["train_start_success"]["mean"] == 1
    assert run.metrics["greedy_success"]["mean"] == 0


def test_a_holdout_share_splits_the_starts():
    model = rlcli.train(env="taxi", starts={"holdout": 0.2}, episodes=1, seeds=1).model()
    assert (np.count_nonzero(model.start), np.count_nonzero(model.train_start)) == (60, 240)
    assert not (model.start * model.train_start).any()


def test_a_horizon_ends_the_task_where_max_steps_only_interrupts_it(write):
    run = rlcli.train(env=write("m.yaml", FOREVER), gamma=0.9, horizon=3)
    assert list(run.names.rows) == ["(3, only)", "(2, only)", "(1, only)"]
    assert run.q_tables[0, :, 0] == pytest.approx([2.71, 1.9, 1])


def test_with_a_horizon_the_agent_acts_on_the_steps_left(write):
    model = write(
        "m.yaml",
        "transitions: {a: {work: {reward: 1, to: a}, cash in: {reward: 1.5, end: true}}}",
    )
    run = rlcli.train(env=model, gamma=1, horizon=3)
    assert run.metrics["greedy_return"]["min"] == 3.5
    assert run.greedy_path(0)["actions"] == ["work", "work", "cash in"]


def test_the_learner_sees_a_bonus_and_the_scores_do_not():
    run = rlcli.train(env="inspect", shaping={"bonus": {"start": {"quit": 10}}})
    assert run.q_tables[:, 0, 0] == pytest.approx(11)
    assert set(np.unique(run.returns)) == {1, 3}
    assert [run.metrics[name]["mean"] for name in ("greedy_return", "shaped_return")] == [1, 11]


@given(
    st.dictionaries(st.integers(0, 15), st.floats(-50, 50), min_size=1), st.sampled_from([0.9, 1])
)
def test_a_potential_leaves_the_optimal_policy_unchanged(potential, gamma):
    config = {
        "env": {"name": "gridworld", "slip": 0.2},
        "gamma": gamma,
        "shaping": {"potential": potential},
    }
    plain, shaped = rlcli.solve(config), rlcli.solve(config, shaped=True)
    phi = np.array([potential.get(state, 0) for state in range(15)])
    assert shaped.q[:15] == pytest.approx(plain.q[:15] - phi[:, None], abs=1e-5)
    assert plain.q[np.arange(15), shaped.policy[:15]] == pytest.approx(plain.values[:15], abs=1e-5)


@pytest.mark.parametrize(("history", "success"), [(1, 0.5), (2, 1), (3, 1)])
def test_a_cue_that_is_gone_needs_a_history(configs, history, success):
    run = rlcli.train(env=configs / "cue.yaml", history=history)
    assert set(run.scores["greedy_success"]) == {success}


def test_a_history_and_a_horizon_leave_the_task_itself_as_it_was():
    run = rlcli.train(env="frozenlake", history=2, horizon=100, episodes=1, seeds=1)
    assert run.summary["baselines"]["optimal"]["greedy_success"] == pytest.approx(
        0.744190, abs=1e-6
    )


def test_steps_to_optimal_is_the_first_checkpoint_with_a_good_policy():
    run = rlcli.train(env="cliff", seeds=4)
    for seed, checkpoints in zip(run.scores, run.array("checkpoints"), strict=True):
        reached = np.flatnonzero(checkpoints["steps"] == seed["steps_to_optimal"])[0]
        for checkpoint, optimal in ((reached - 1, False), (reached, True)):
            episodes = int(checkpoints["episodes"][checkpoint])
            shorter = rlcli.train(env="cliff", seed=int(seed["seed"]), episodes=episodes)
            assert (shorter.scores["greedy_return"][0] == -13) == optimal


def test_the_best_fixed_rule_is_shown_only_when_learning_does_no_better(cli, write):
    assert "Always choosing" not in cli("train", "--env", "cliff").said
    assert "Always choosing 'right' earns -2" in cli("train", "--env", write("m.txt", "S..G")).said


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("starts.eval=[99]", "unknown state '99'"),
        ("starts.eval=[47]", "no actions"),
        ("starts={holdout: 0.2, eval: [0]}", "either"),
        ("shaping.bonus={36: {upp: 1}}", "Did you mean 'up'"),
        ("horizon=0", "horizon"),
    ],
)
def test_a_bad_change_to_the_task_is_refused(refused, setting, words):
    assert words in refused("train", "--env", "cliff", "--set", setting)


def test_a_presets_step_limit_does_not_cut_a_longer_horizon():
    assert rlcli.train(env="cliff", horizon=300, episodes=1, seeds=1).settings["max_steps"] == 300


def test_a_maze_that_never_got_to_change_is_scored_as_it_was():
    run = rlcli.train(env="blocking-maze", steps=900, seeds=10)
    assert run.metrics["greedy_success"]["median"] == 1
    assert rlcli.evaluate(run, steps=3000).metrics["greedy_success"]["median"] == 1
    assert rlcli.solve(env="blocking-maze").start_value == pytest.approx(0.95**15)
