"""Problems that each seed draws anew: `bandit`, `garnet` and `deep-sea`."""

import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rlcli
from rlcli.envs.registry import load_problem

GARNET = {"name": "garnet", "states": 8, "actions": 3, "branching": 2}
SEA = {"name": "deep-sea", "size": 4}
# They lie in several stacks of instances, out of order, and one is the largest there is.
SEEDS = [3, 4, 5000, 2, 2**63 - 1]


def instance(env, number):
    options = {key: value for key, value in env.items() if key != "name"}
    return load_problem(env["name"], options | {"instance": number}).mdp


def dense(mdp):
    """P[state, action, next] among the steps that go on, and R[state, action]."""
    chances = np.zeros((mdp.n_states * mdp.n_actions, mdp.n_states))
    pairs = np.repeat(np.arange(len(chances)), np.diff(mdp.first))
    np.add.at(chances, (pairs, mdp.next_state), mdp.probability * ~mdp.terminated)
    rewards = np.bincount(pairs, mdp.probability * mdp.reward)
    return chances.reshape(*mdp.legal.shape, -1), rewards.reshape(mdp.legal.shape)


def optimal_q(mdp, gamma, sweeps=400):
    (chances, rewards), q = dense(mdp), np.zeros(mdp.legal.shape)
    for _ in range(sweeps):
        q = rewards + gamma * chances @ q.max(axis=1)
    return q


@pytest.mark.parametrize(
    ("env", "more"),
    [
        ({"name": "bandit"}, {}),
        ({"name": "bandit", "rewards": "bernoulli"}, {"steps": 30}),
        (GARNET, {"steps": 700}),
        (GARNET, {"horizon": 3, "starts": {"holdout": 0.5}}),
        (GARNET, {"shaping": {"potential": {2: 1}}}),
        (GARNET, {"algorithm": "td"}),
        (SEA, {"initial_q": 1}),
    ],
)
def test_a_seed_gets_what_it_would_on_its_instance_alone(env, more):
    settings = more if "steps" in more else more | {"episodes": 40}
    together = rlcli.train(env=env, seeds=SEEDS, workers=1, **settings)
    curve = "rms_error" if together.predicts else "value_gap"
    for position, seed in enumerate(SEEDS):
        alone = rlcli.train(env=env | {"instance": seed}, seeds=[seed], **settings)
        assert (together.q_tables[position] == alone.q_tables[0]).all()
        assert together.greedy_path(position) == alone.greedy_path(0)
        assert together.model(position).fingerprint == alone.model().fingerprint
        for name in alone.scores.dtype.names:
            expected = pytest.approx(float(alone.scores[name][0]), rel=1e-5, abs=1e-4, nan_ok=True)
            assert float(together.scores[name][position]) == expected, name
        values = together.curve(curve).values[position]
        assert values == pytest.approx(alone.curve(curve).values[0], abs=1e-4)


def test_each_seed_is_scored_against_its_own_optimum():
    run = rlcli.train(env=GARNET, episodes=1, max_steps=20, seeds=SEEDS)
    best = []
    for seed, learned, scores in zip(SEEDS, run.q_tables, run.scores, strict=True):
        mdp, states = instance(GARNET, seed), np.arange(8)
        (chances, rewards), q, chosen = dense(mdp), optimal_q(mdp, 0.9), learned.argmax(axis=1)
        values = np.linalg.solve(np.eye(8) - 0.9 * chances[states, chosen], rewards[states, chosen])
        assert scores["value_gap"] == pytest.approx((q.max(axis=1) - values).mean(), abs=1e-4)
        best.append(optimal_q(mdp, 1, sweeps=20).max(axis=1).mean())
    assert len(set(best)) == len(SEEDS)
    assert run.baseline("optimal", "greedy_return") == pytest.approx(best)
    assert run.summary["baselines"]["optimal"]["greedy_return"] == pytest.approx(np.mean(best))


def test_the_optimal_line_is_the_mean_of_each_seeds_best():
    run = rlcli.train(env="bandit", episodes=5, seeds=SEEDS)
    best = [instance({"name": "bandit"}, seed).reward.max() for seed in SEEDS]
    assert run.curve("return").optimum == pytest.approx(np.mean(best))


def test_results_do_not_depend_on_the_workers():
    one, three = (rlcli.train(env="garnet", steps=500, seeds=70, workers=n) for n in (1, 3))
    for name in ("scores", "instances", "references", "episodes"):
        assert one.array(name).tobytes() == three.array(name).tobytes()


def test_an_instance_never_changes():
    """Published results name their instances by number."""
    means = instance({"name": "bandit", "arms": 3}, 0).reward
    assert means.round(6).tolist() == [-1.129053, 1.062811, -0.018532]
    assert instance(GARNET, 7).next_state[:6].tolist() == [0, 7, 2, 4, 3, 4]


def test_runs_are_paired_by_instance_and_rescored_on_their_own(refused):
    short, long = (
        rlcli.train(env=GARNET, steps=300, max_steps=limit, seeds=SEEDS) for limit in (10, 30)
    )
    group = rlcli.compare(short, long)
    again = rlcli.evaluate(short, max_steps=30)
    assert group.runs[0].scores["greedy_return"] == pytest.approx(again.scores["greedy_return"])
    assert group.summary["runs"][0]["baselines"]["optimal"] == pytest.approx(
        long.summary["baselines"]["optimal"]
    )
    assert all(gap["paired"] for gap in group.summary["differences"])
    fixed = rlcli.train(env=GARNET | {"instance": 0}, steps=300, seeds=SEEDS)
    assert "different environments" in refused("compare", short.path, fixed.path)


def test_evaluate_takes_each_seed_to_its_own_instance_or_all_to_one():
    run = rlcli.train(env="bandit", episodes=50, seeds=SEEDS)
    assert (rlcli.evaluate(run).scores["greedy_return"] == run.scores["greedy_return"]).all()
    means, chosen = instance({"name": "bandit"}, 9).reward, run.q_tables[:, 0].argmax(axis=1)
    moved = rlcli.evaluate(run, **{"env.instance": 9})
    assert moved.scores["greedy_return"] == pytest.approx(means[chosen])


def test_trace_and_an_exported_log_meet_the_seeds_instance(cli):
    rewards = dense(instance(GARNET, 5000))[1]
    steps = rlcli.trace(env=GARNET, seed=5000).updates
    run = rlcli.train(env=GARNET, episodes=2, seeds=SEEDS)
    cli("export", run.path, "--as", "log", "--seed", 5000, "--episodes", 1, "--out", "log.csv")
    steps += csv.DictReader(Path("log.csv").read_text().splitlines())
    assert len(steps) == 210
    for step in steps:
        assert float(step["reward"]) == pytest.approx(
            rewards[int(step["state"]), int(step["action"])]
        )


def test_solve_says_which_instance_it_took(cli):
    outcome = cli("solve", "--env", "bandit", "--json")
    assert "instance 0" in outcome.stderr
    assert outcome.json["settings"]["env"] == {"name": "bandit", "instance": 0}
    solution = rlcli.solve(env=GARNET | {"instance": 6})
    assert solution.q == pytest.approx(optimal_q(instance(GARNET, 6), 0.9))


def test_a_stopped_run_resumes_to_the_same_results():
    def stop(done, total):
        if done >= 1:
            raise KeyboardInterrupt

    settings = {"env": "garnet", "steps": 200_000, "seeds": 80, "workers": 1}
    with pytest.raises(KeyboardInterrupt):
        rlcli.train(out="stopped", progress=stop, **settings)
    assert len(rlcli.load_run("stopped", unfinished=True).scores) < 80
    resumed, whole = rlcli.resume("stopped"), rlcli.train(**settings)
    assert resumed.scores.tobytes() == whole.scores.tobytes()
    assert resumed.summary["baselines"] == whole.summary["baselines"]


@given(st.integers(1, 9), st.integers(1, 4), st.data())
def test_a_garnet_has_distinct_next_states_and_a_reward_for_each_pair(states, actions, data):
    branching, number = data.draw(st.integers(1, states)), data.draw(st.integers(0, 2**63 - 1))
    env = {"name": "garnet", "states": states, "actions": actions, "branching": branching}
    mdp = instance(env, number)
    chances, rewards = dense(mdp)
    assert ((chances > 0).sum(axis=2) == branching).all()
    assert chances.sum(axis=2) == pytest.approx(1)
    assert mdp.reward == pytest.approx(rewards.ravel().repeat(branching))
    assert mdp.start == pytest.approx(1 / states)


def test_the_usual_garnet_has_50_states_4_actions_3_branches_and_a_gamma_of_nine_tenths():
    solution = rlcli.solve(env="garnet")
    assert solution.mdp.legal.shape == (50, 4)
    assert ((dense(solution.mdp)[0] > 0).sum(axis=2) == 3).all()
    assert not solution.mdp.terminated.any()
    assert solution.values == pytest.approx(optimal_q(solution.mdp, 0.9).max(axis=1), abs=1e-5)


def test_a_comparison_has_no_commonest_path_where_each_seed_has_its_own_problem(cli):
    line = ["compare", "qlearning", "{epsilon: 0.5}", "--env", "bandit", "--episodes", "5"]
    assert "Commonest" not in cli(*line).said
    assert "Commonest" in cli(*line, "--set", "env.instance=1").said


def test_draws_follow_their_laws():
    def drawn(name, **options):
        return load_problem(name, options).draw(np.arange(500))

    garnets = drawn("garnet", states=6, actions=2)
    for sample, law in (
        (drawn("bandit", centre=4).reward, stats.norm(4)),
        (drawn("bandit", rewards="bernoulli").probability[::2], stats.uniform()),
        (garnets.reward[::3], stats.uniform()),
        (garnets.probability[1::3], stats.beta(1, 2)),
    ):
        assert stats.kstest(sample, law.cdf).pvalue > 0.001
    subsets = (2 ** (garnets.next_state % 6)).reshape(-1, 3).sum(axis=1)
    counts = np.unique(subsets, return_counts=True)[1]
    assert len(counts) == 20
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("size", [2, 10, 16])
def test_one_sequence_of_actions_finds_the_treasure(size):
    run = rlcli.train(env={"name": "deep-sea", "size": size}, episodes=3, seeds=5)
    assert (run.lengths == size).all()
    assert run.baseline("optimal", "greedy_return") == pytest.approx([0.99] * 5)
    assert run.baseline("random", "greedy_success") == pytest.approx([0.5**size] * 5)
    assert run.baseline("random", "greedy_return") == pytest.approx([0.5**size - 0.005] * 5)


def test_a_note_says_when_the_treasure_was_not_found():
    [note] = rlcli.train(env="deep-sea", episodes=300, seeds=20).summary["notes"]
    assert note["kind"] == "never_found"
    assert "once in 1,024 episodes" in note["message"]
    found = rlcli.train(env="deep-sea", episodes=300, seeds=20, initial_q=1, alpha=1, epsilon=0)
    assert found.summary["notes"] == []


def test_given_means_are_the_same_for_every_seed():
    env = {"name": "bandit", "means": [0, 0.25, 1], "rewards": "bernoulli"}
    run = rlcli.train(env=env, epsilon=1, episodes=2000, seeds=4)
    assert not run.is_drawn
    assert run.q_tables[:, 0].mean(axis=0) == pytest.approx([0, 0.25, 1], abs=0.03)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train --env bandit --set env.means=[1,2] --set env.arms=3", "Leave arms out"),
        ("train --env bandit --set env.means=[1,2] --set env.instance=3", "Leave out instance"),
        ("train --env bandit --set env.means=[1,2] --set env.rewards=bernoulli", "from 0 to 1"),
        ("train --env bandit --set env.centre=2 --set env.rewards=bernoulli", "normal rewards"),
        ("train --env bandit --set env.instance=-1", "instance"),
        ("train --env garnet --set env.states=2", "only 2 states"),
        ("train --env garnet --set env.states=10000000 --set env.actions=100", "limit"),
        ("train --env garnet --set history=2", "env.instance"),
        ("train --env garnet --algorithm td --set policy=optimal", "env.instance"),
        ("evaluate policy.csv --env bandit", "env.instance"),
        ("fit log.csv --env bandit", "env.instance"),
    ],
)
def test_bad_input_is_refused(refused, write, command, cause):
    write("policy.csv", "state,action\nstart,arm 1\n")
    write("log.csv", "state,action,reward,next_state,terminated\nstart,arm 1,1,start,1\n")
    assert cause in refused(*command.split())
