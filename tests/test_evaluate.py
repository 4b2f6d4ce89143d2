import gymnasium
import numpy as np
import pytest

import rlcli

LAKE = {"name": "frozenlake", "is_slippery": False}
DOWN_THE_LAKE = "state,action\n0,down\n4,down\n8,right\n9,down\n13,right\n14,right\n"


def means(result):
    return {name: stats and stats["mean"] for name, stats in result.metrics.items()}


def test_a_run_on_its_own_environment_scores_as_it_did():
    run = rlcli.train(env="cliff", algorithm="sarsa")
    again = rlcli.evaluate(run.path)
    for name in ("greedy_return", "greedy_success", "value_gap"):
        assert again.metrics[name] == run.metrics[name]


def test_a_run_on_a_changed_environment_by_hand(cli):
    # With slip, "right" in a corridor moves 80% of the time, so 3 cells take 3 / 0.8 steps.
    run = rlcli.train(env={"map": "S..G", "goal_reward": -1})
    summary = cli("evaluate", run.path, "--set", "env.slip=0.2", "--json").json
    assert summary["exact"]
    assert summary["metrics"]["greedy_return"]["mean"] == pytest.approx(-3 / 0.8)


def test_a_run_from_other_starts_shows_both(cli):
    run = rlcli.train(env="cliff")
    metrics = cli("evaluate", run.path, "--start", "(2, 10)", "--start", 35, "--json").json[
        "metrics"
    ]
    assert (metrics["greedy_return"]["mean"], metrics["train_start_return"]["mean"]) == (-1.5, -13)


def test_the_random_policy_by_hand():
    # Half quit for 1, and half inspect for 3: worth 0.5 + 0.5 × 2.7 against the optimal 2.7.
    scores = means(rlcli.evaluate("random", env="inspect"))
    assert [
        scores[name] for name in ("greedy_return", "greedy_success", "value_gap")
    ] == pytest.approx([2, 0.5, 0.85])


def test_a_policy_csv_needs_only_the_states_that_it_reaches(write):
    scores = means(rlcli.evaluate(write("p.csv", DOWN_THE_LAKE), env=LAKE))
    assert (scores["greedy_return"], scores["value_gap"]) == (1, 0)


def test_a_policy_csv_with_a_gap_or_an_illegal_action_is_refused_with_the_state(refused, write):
    assert "state '1'" in refused("evaluate", write("p.csv", DOWN_THE_LAKE), "--env", "frozenlake")
    illegal = write("q.csv", "state,action\nstart,inspect\nready,quit\n")
    said = refused("evaluate", illegal, "--env", "inspect")
    assert "line 3, column 'action': 'quit' is not a legal action" in said


def test_reset_seeds_replay_what_gymnasium_itself_gives():
    run = rlcli.train(env="frozenlake", seeds=1)
    env, returns = gymnasium.make("FrozenLake-v1"), []
    for seed in range(50):
        state, done = env.reset(seed=seed)[0], False
        while not done:
            state, reward, terminated, truncated, _ = env.step(int(run.q_tables[0, state].argmax()))
            done = terminated or truncated
        returns.append(reward)
    replayed = rlcli.evaluate(run, reset_seeds="0-49")
    assert not replayed.summary["exact"]
    assert means(replayed)["greedy_return"] == pytest.approx(np.mean(returns))
    assert means(replayed)["episode_std"] == pytest.approx(np.std(returns))


def test_a_comparison_is_evaluated_run_by_run(cli):
    group = rlcli.compare("qlearning", "sarsa", env="cliff")
    q, sarsa = cli("evaluate", group.path, "--set", "env.slip=0.1", "--json").json["runs"]
    # The path along the edge is the one that slipping hurts.
    assert q["metrics"]["greedy_return"]["median"] < sarsa["metrics"]["greedy_return"]["median"]


def test_a_run_is_refused_on_an_environment_that_it_does_not_fit(refused):
    run = rlcli.train(env="cliff", episodes=2)
    assert "12 cells wide" in refused("evaluate", run.path, "--env", "gridworld")
    assert "unknown action" in refused("evaluate", run.path, "--env", "inspect")


def test_other_starts_do_not_pass_the_environments_own_for_the_training_starts(cli):
    run = rlcli.train(env="gridworld", starts={"train": [14], "eval": [0]}, seeds=3)
    assert means(rlcli.evaluate(run))["train_start_success"] == 1
    assert "train_start_success" not in cli("evaluate", "--start", 3, "--json").json["metrics"]
