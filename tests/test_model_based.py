"""UCBVI and PSRL, and the counts and planner that they are made of."""

import numpy as np
import pytest
from scipy import stats

import rlcli
from rlcli.agents import Stream, ucbvi
from rlcli.agents.psrl import PSRL
from rlcli.budget import Budget
from rlcli.jobs.learners import fixed_setup

BOTH = pytest.mark.parametrize("algorithm", ["ucbvi", "psrl"])
# Under a horizon, to go on from b pays more only while there are at least two steps left.
LADDER = """
start: a
transitions:
  a: {cash: {reward: 1, end: true}, climb: {to: b}}
  b: {cash: {reward: 2, end: true}, climb: {to: c}}
  c: {cash: {reward: 3, to: a}}
"""


@BOTH
@pytest.mark.parametrize("horizon", [None, 1, 2, 7])
def test_with_certain_moves_its_table_is_the_solvers(write, algorithm, horizon):
    task = {"env": str(write("m.yaml", LADDER)), "gamma": 0.9, "horizon": horizon}
    bold = {"name": algorithm, "bonus" if algorithm == "ucbvi" else "reward_std": 5}
    run = rlcli.train(**task, algorithm=bold, episodes=200, seeds=3)
    assert run.scores["q_error"].max() < 1e-4
    assert (run.scores["value_gap"] == 0).all()


def test_counts_are_shared_across_time(write):
    model = "start: a\ntransitions: {a: {low: {reward: 1, to: a}, high: {reward: 2, to: a}}}"
    task = {"env": str(write("m.yaml", model)), "gamma": 1, "horizon": 50}
    run = rlcli.train(**task, algorithm="ucbvi", episodes=1, seeds=1)
    # One episode takes one action at each time, yet both are known at all times.
    later = 2 * np.arange(49, -1, -1)[:, None]
    assert run.q_tables[0].tolist() == (later + np.array([1, 2])).tolist()


def test_ucbvi_on_one_state_takes_the_arm_with_the_highest_bound(write):
    arms = {f"pays {pay}": {"reward": pay, "end": True} for pay in range(3)}
    env = str(write("m.yaml", f"start: a\ntransitions: {{a: {arms}}}"))
    run = rlcli.train(env=env, algorithm={"name": "ucbvi", "bonus": 7}, episodes=60, seeds=1)
    pulled = run.returns[0].astype(int).tolist()
    assert sorted(pulled[:3]) == [0, 1, 2]
    for time in range(3, 60):
        bounds = [arm + 7 / pulled[:time].count(arm) ** 0.5 for arm in range(3)]
        assert bounds[pulled[time]] == pytest.approx(max(bounds))


def test_psrl_on_one_state_is_thompson_sampling(write):
    model = "start: a\ntransitions: {a: {one: {reward: 2, end: true}, two: {reward: 0, end: true}}}"
    env, seeds = str(write("m.yaml", model)), 4000
    first, second = rlcli.train(
        env=env, algorithm="psrl", gamma=0, episodes=2, seeds=seeds
    ).returns.T
    # After one pull of the first arm it is N(1, 1/2), and the other is still N(0, 1).
    assert (first == 2).mean() == pytest.approx(0.5, abs=0.03)
    assert (second[first == 2] == 2).mean() == pytest.approx(stats.norm.cdf(1.5**-0.5), abs=0.035)


def test_psrl_draws_its_chances_from_the_dirichlet_posterior():
    agent = PSRL.build(fixed_setup(0, np.ones((3, 1), bool), 0, 0, 0.9, Budget(10, 10)))
    for next_state in (0, 0, 0, 1):
        agent.counts.add_outcome(0, 0, 0.0, next_state)
    model, draws = agent.drawn.model, []
    with np.errstate(over="ignore"):
        agent.rng.seed(0, 0)
        for _ in range(3000):
            agent.drawn.begin(0, 0, 0.0)
            agent.draw_outcomes(0, 0)
            outcomes = slice(model.first[1])
            draws.append(np.bincount(model.next_state[outcomes], model.weight[outcomes], 4))
    posterior = stats.dirichlet(np.array([3, 1, 0, 0]) + 1 / 4)  # The last is the end.
    assert np.mean(draws, axis=0) == pytest.approx(posterior.mean(), abs=0.012)
    assert np.var(draws, axis=0) == pytest.approx(posterior.var(), rel=0.2)


@pytest.mark.parametrize("shape", [1, 2, 30])
def test_gamma_draws_have_the_gamma_distribution(shape):
    rng = Stream.new()
    with np.errstate(over="ignore"):
        rng.seed(0, 0)
        draws = [rng.gamma(shape) for _ in range(2000)]
    assert stats.kstest(draws, stats.gamma(shape).cdf).pvalue > 0.01


@BOTH
@pytest.mark.parametrize("size", [10, 16])
def test_deep_exploration_finds_the_reward_of_the_deep_sea(algorithm, size):
    env = {"name": "deep-sea", "size": size}
    run = rlcli.train(env=env, algorithm=algorithm, episodes=2000, seeds=1)
    assert (run.returns.max(axis=1) > 0.9).all()
    assert run.scores["greedy_return"] == pytest.approx(0.99)


@pytest.mark.parametrize(
    ("algorithm", "size", "episodes", "seeds"),
    [("ucbvi", 10, 100, 30), ("ucbvi", 16, 150, 30), ("psrl", 10, 400, 30), ("psrl", 16, 800, 4)],
)
def test_every_seed_finds_the_reward_long_before_episode_2000(algorithm, size, episodes, seeds):
    env = {"name": "deep-sea", "size": size}
    run = rlcli.train(env=env, algorithm=algorithm, episodes=episodes, seeds=seeds)
    assert (run.returns.max(axis=1) > 0.9).all()


@BOTH
def test_it_swims_upstream_where_q_learning_drifts(algorithm):
    task = {"env": "riverswim", "episodes": 300, "seeds": 5}
    assert rlcli.train(**task, algorithm=algorithm).scores["final_return"].mean() > 3
    assert rlcli.train(**task, epsilon=0.1, initial_q=0).scores["final_return"].mean() < 0.5


def test_it_plans_within_an_episode_that_goes_on_and_on():
    task = {"env": "riverswim", "horizon": None, "gamma": 0.95, "steps": 20_000, "seeds": 3}
    run = rlcli.train(**task, algorithm="psrl", max_steps=20_000)
    assert (run.scores["total_reward"] > 0.1 * 20_000).all()  # Drifting earns 0.005 a step.


def test_a_copy_of_ucbvi_works_as_a_plug_in(process):
    line = "train --env riverswim --episodes 5 --seeds 1 --out copy --algorithm"
    assert process(*line.split(), f"{ucbvi.__file__}:UCBVI", NUMBA_DISABLE_JIT="1").status == 0
    copy = rlcli.load_run("copy")
    built_in = rlcli.train(env="riverswim", algorithm="ucbvi", episodes=5, seeds=1)
    assert np.array_equal(copy.q_tables, built_in.q_tables)
    assert not {"alpha", "epsilon", "initial_q"} & copy.settings.keys()


@BOTH
def test_counts_that_cannot_fit_are_refused(refused, write, algorithm):
    rows = ["." * 200] * 200
    write("big.txt", "\n".join(["S" + rows[0][1:], *rows[2:], rows[0][1:] + "G"]))
    said = refused("train", "--env", "big.txt", "--algorithm", algorithm)
    assert "counting among 40,000 states needs about" in said
    assert "dyna-q" in said
