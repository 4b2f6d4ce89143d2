"""`trace` shows the engine's real updates, so plain Python can check them."""

import numpy as np
import pytest

import rlcli

MOVES = ["up", "right", "down", "left"]


def test_the_first_gridworld_update(cli):
    first = cli("trace", "--env", "gridworld", "--json").json["updates"][0]
    numbers = [first[key] for key in ("state", "reward", "target", "error", "old", "new")]
    assert numbers == [0, -1, -1, -1, 0, -0.1]


def test_the_numbers_are_filled_into_the_formula(cli):
    said = cli("trace", "--env", "gridworld", "--updates", 1).said
    assert "target = -1 + 0.9 × 0 = -1" in said
    assert "error = -1 − 0 = -1 new Q = 0 + 0.1 × (-1) = -0.1" in said


def test_prediction_is_shown_as_v_and_an_ending_has_no_future(cli, uncompiled):
    said = cli("trace", "--env", "random-walk", "--set", "env.states=1", "--updates", 20).said
    assert "1. Episode 1: state 1 → the end" in said
    assert "20. Episode 20:" in said
    assert "reward 1 target = 1 error" in said
    assert "new V = 0.5 + 0.05 ×" in said


def test_the_td_error_falls_to_nothing_and_every_step_is_a_visit():
    run = rlcli.train(env="gridworld", episodes=20_000, seeds=1)
    first_episode = rlcli.trace(env="gridworld", updates=int(run.lengths[0, 0])).updates
    assert run.td_errors[0, 0] == pytest.approx(np.mean([abs(u["error"]) for u in first_episode]))
    assert np.median(run.td_errors[0, -100:]) < 1e-6
    assert run.visits.sum() == run.lengths.sum()


@pytest.mark.parametrize("algorithm", ["qlearning", "sarsa"])
def test_replaying_the_trace_gives_the_table_that_train_saves(algorithm, uncompiled):
    settings = {"env": "cliff", "algorithm": algorithm, "episodes": 30, "max_steps": 10_000}
    steps = rlcli.trace(**settings, seed=7, updates=10_000).updates
    q = np.zeros((48, 4))
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        if step["terminated"]:
            future = 0
        elif algorithm == "sarsa":
            future = q[step["next_state"], MOVES.index(following["action"])]
        else:
            future = q[step["next_state"]].max()
        pair = step["state"], MOVES.index(step["action"])
        q[pair] += 0.5 * (step["reward"] + 0.95 * future - q[pair])
    assert steps[-1]["episode"] == 30
    assert np.array_equal(rlcli.train(**settings, seeds=[7]).q_tables[0], q)


def epsilon_greedy(values, tries):
    return 0.2 / 4 + 0.8 * np.eye(4)[values.argmax()]


def softmax(values, tries):
    return np.exp(values / 0.5) / np.exp(values / 0.5).sum()


def ucb(values, tries):
    best = tries == 0
    if not best.any():
        bounds = values + 2 * np.sqrt(np.log(tries.sum()) / tries)
        best = bounds == bounds.max()
    return best / best.sum()


@pytest.mark.parametrize(
    ("settings", "chances"),
    [
        ({"epsilon": 0.2}, epsilon_greedy),
        ({"exploration": {"name": "softmax", "temperature": 0.5}}, softmax),
        ({"exploration": {"name": "ucb", "c": 2}}, ucb),
    ],
)
def test_expected_sarsa_averages_under_the_rule_in_use(settings, chances, uncompiled):
    trace = rlcli.trace(env="gridworld", algorithm="expected-sarsa", updates=500, **settings)
    q, tries = np.zeros((16, 4)), np.zeros((16, 4))
    for step in trace.updates:
        pair, after = (step["state"], MOVES.index(step["action"])), step["next_state"]
        tries[pair] += 1
        future = 0 if step["terminated"] else chances(q[after], tries[after]) @ q[after]
        assert step["target"] == pytest.approx(step["reward"] + 0.9 * future)
        q[pair] = step["new"]


def test_a_short_trace_keeps_the_schedules_of_the_whole_run():
    alpha = {"schedule": "linear", "start": 1, "end": 0, "fraction": 1}
    updates = rlcli.trace(env="cliff", alpha=alpha, steps=100, updates=3).updates
    assert [update["alpha"] for update in updates] == pytest.approx([1, 0.99, 0.98])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--algorithm", "dyna-q"], "one update a step, and dyna-q does not"),
        (["--updates", 0], "updates: should be greater than or equal to 1"),
    ],
)
def test_what_cannot_be_traced_is_refused(refused, arguments, words):
    assert words in refused("trace", "--env", "cliff", *arguments)


def test_sarsas_next_action_is_shown_for_the_last_update_too(cli):
    third = rlcli.trace(env="cliff", algorithm="sarsa", updates=3).updates[2]
    said = cli("trace", "--env", "cliff", "--algorithm", "sarsa", "--updates", 2).said
    assert said.rpartition("a′ = ")[2].startswith(third["action"])
