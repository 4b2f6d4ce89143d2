"""What rlcli says of a result follows from the run's numbers."""

import numpy as np
import pytest

import rlcli
from rlcli.analysis.curves import useful_range
from rlcli.analysis.layout import Slicing
from rlcli.views.report.figures import plate

LONG_LINE = {"map": ["S" + "." * 320 + "G"]}


def planning(*steps):
    return [{"name": "dyna-q", "planning_steps": each} for each in steps]


@pytest.mark.parametrize(
    ("env", "metric", "means"),
    [("dyna-maze", "steps", (4931, 1588)), ("blocking-maze", "total_reward", None)],
)
def test_where_every_return_is_the_same_the_verdict_rests_on_what_differs(cli, env, metric, means):
    items = ["dyna-q", "dyna-q-plus"] if means is None else planning(0, 50)
    group = rlcli.compare(items, env=env, seeds=40)
    assert group.summary["verdict_on"]["learning"] == metric
    assert f"{group.runs[1].label} does better" in group.summary["verdict"]["learning"]
    found = [run.metrics[metric]["mean"] for run in group.runs]
    assert found == pytest.approx(means or (75, 162), rel=0.3)


def test_a_policy_that_circles_far_from_the_goal_is_not_near_optimal():
    run = rlcli.train(env=LONG_LINE, seeds=5, episodes=100)
    assert run.metrics["greedy_success"]["max"] == 0
    assert run.metrics["steps_to_optimal"]["n"] == 0


def test_near_optimal_means_within_5_percent_of_the_optimal_value():
    run = rlcli.train(env="blackjack", algorithm="monte-carlo", seeds=3, episodes=200_000)
    optimal = abs(run.optimal("greedy_return"))
    is_near = ~np.isnan(run.scores["steps_to_optimal"])
    assert is_near.tolist() == (run.scores["value_gap"] <= 0.05 * optimal).tolist()


def test_states_that_look_alike_are_weighted_by_their_visits(configs):
    run = rlcli.train(configs / "textbook" / "blackjack.yaml", seeds=2, episodes=2_000_000)
    row = run.names.rows.find("(21, 2, 1)", "state")
    assert run.array("exact_values")[row] == pytest.approx(0.978, abs=0.01)
    assert run.metrics["rms_error"]["mean"] < 0.025


def test_a_bonus_on_the_best_way_is_no_reward_hacking(configs):
    shaping = {"bonus": {"station": {"train": 1}}}
    run = rlcli.train(env=configs / "problems" / "commute.yaml", gamma=1, shaping=shaping)
    assert run.summary["notes"] == []


@pytest.mark.parametrize(("budget", "last"), [(50, "50"), (100, "100"), (101, "100")])
def test_headings_give_the_true_number_of_last_episodes(cli, budget, last):
    few = "--env", "cliff", "--episodes", budget, "--seeds", 2
    assert f"return, last {last} " in cli("train", *few).said
    assert f"(last {last} episodes," in cli("compare", "qlearning", "sarsa", *few).said


def test_a_run_that_finished_no_episode_is_not_said_to_have_a_last_0(cli):
    endless = "--env", "forest", "--steps", 5000, "--max-steps", 9000, "--seeds", 10
    assert "return, unfinished " in cli("train", *endless).said
    assert "Total reward while learning" in cli("compare", "qlearning", "sarsa", *endless).said


def test_seeds_that_never_find_the_goal_do_not_hide_who_finds_it_more_often():
    both = rlcli.compare(*planning(0, 20), env="dyna-maze", steps=1200, seeds=30)
    assert all((run.scores["episodes"] == 0).any() for run in both.runs)
    assert both.summary["verdict_on"]["learning"] == "total_reward"
    assert "planning_steps=20 does better" in both.summary["verdict"]["learning"]


def test_a_policy_of_chances_is_not_called_greedy(cli):
    said = cli("compare", "qlearning", "reinforce", "--env", "gridworld", "--seeds", 2).said
    assert "Return of the policy afterwards" in said
    assert "greedily" not in said


def test_a_curve_says_when_some_seeds_have_no_value(cli):
    few = "--env", "windy", "--algorithm", "sarsa", "--seeds", 10
    said = cli("train", *few, "--curve", "value_gap").said
    run = rlcli.load_run()
    ending = np.isfinite(run.curve("value_gap").values).sum(axis=0)
    fewest = ending[ending > 0].min()
    assert f"only {fewest} of 10 seeds" in said
    assert f"rest on {fewest}" in plate(run, "value-gap", Slicing()).figure.axes[0].get_title(
        "left"
    )


def test_compared_curves_share_a_scale(cli):
    few = "--env", "cliff", "--seeds", 2, "--curve", "regret"
    _, first, second = cli("compare", "qlearning", "sarsa", *few).said.split(": Regret")
    assert first.split("┤")[0].strip() == second.split("┤")[0].strip()


def test_rounding_is_not_drawn_as_a_change():
    assert useful_range([np.array([87.0, 87 + 1e-13, 87.0])], []) == pytest.approx((86, 88))


def test_training_from_different_starts_is_pointed_out():
    items = [{"starts": {"train": [start], "eval": [0]}} for start in (0, 14)]
    group = rlcli.compare(items, env="gridworld", episodes=20, seeds=2)
    assert "unequal_starts" in [note["kind"] for note in group.summary["notes"]]


def test_no_interval_leaves_the_range_of_its_metric():
    run = rlcli.train(env="frozenlake", episodes=300, seeds=2)
    for name, stats in run.metrics.items():
        if stats and stats["ci95"]:
            assert stats["ci95"][0] >= 0, name
    assert run.metrics["greedy_success"]["ci95"][1] <= run.optimal("greedy_success")


def random_map(rng):
    cells = rng.choice([".", "H", "#"], (rng.integers(2, 5), rng.integers(3, 7)), p=[0.8, 0.1, 0.1])
    cells[0], cells[:, -1] = ".", "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    rewards = {"step_reward": 0, "goal_reward": 1} if rng.random() < 0.5 else {}
    return {"map": ["".join(row) for row in cells], "slip": rng.choice([0, 0.2])} | rewards


def nothing_to_learn(rng, write):
    """Each action has the same outcomes."""
    states, ends = int(rng.integers(1, 5)), rng.choice([0, 0.2, 1])
    rows = ["state,action,next_state,reward,probability,terminated"]
    for state in range(states):
        for reward in rng.normal(rng.choice([-1, 0, 1]), size=2):
            target, is_end = rng.integers(states), int(rng.random() < ends)
            rows += [f"{state},{action},{target},{reward},0.5,{is_end}" for action in "ab"]
    return {"name": str(write("flat.csv", "\n".join(rows))), "start": 0}


@pytest.mark.parametrize("seeds", [1, 20])
def test_notes_and_near_optimal_hold_on_generated_problems(write, seeds):
    rng, false_notes = np.random.default_rng(seeds), []
    for number in range(40):
        env = nothing_to_learn(rng, write) if number % 2 else random_map(rng)
        gamma, episodes = rng.choice([0.9, 0.99]), rng.choice([10, 100, 500])
        run = rlcli.train(env=env, gamma=gamma, episodes=episodes, seeds=seeds, workers=1)
        scores, best = run.scores, run.summary["baselines"]["optimal"]
        assert (scores["greedy_return"] <= best["greedy_return"]).all()
        assert (scores["value_gap"] >= 0).all()
        if best["greedy_success"] is not None:
            assert (scores["greedy_success"] <= best["greedy_success"]).all()
            is_near = ~np.isnan(scores["steps_to_optimal"])
            optimum = rlcli.evaluate("optimal", env=env, gamma=gamma).metrics["greedy_success"]
            assert (scores["greedy_success"][is_near] >= 0.85 * optimum["mean"]).all()
        if (scores["value_gap"] < 1e-9).all():
            false_notes.append(bool(run.summary["notes"]))
    assert len(false_notes) >= 20
    assert np.mean(false_notes) <= 0.05


def test_noise_is_not_taken_for_improvement_where_there_is_no_optimum_to_go_by(write, in_process):
    source = """
import gymnasium

class Noise(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.np_random.normal(), True, False, {}
"""
    settings = {"env": f"{write('noise.py', source)}:Noise", "workers": 1, "eval_episodes": 5}
    runs = [rlcli.train(**settings, seed=seed, episodes=(30, 300)[seed % 2]) for seed in range(10)]
    assert sum(bool(run.summary["notes"]) for run in runs) == 0


def test_the_verdict_gives_both_where_the_last_episodes_and_all_of_them_disagree():
    """The cliff's large step learns fast and stays noisy. Its small one is slow and ends better."""
    items = [{"name": "sarsa", "alpha": alpha} for alpha in (0.6, 0.05)]
    group = rlcli.compare(*items, env="cliff", seeds=30, episodes=800)
    fast, slow = (run.scores for run in group.runs)
    assert slow["final_return"].mean() > fast["final_return"].mean()
    assert slow["train_return"].mean() < fast["train_return"].mean()
    late, overall = group.summary["verdict"]["learning"].split("Over all episodes")
    assert "last episodes, sarsa alpha=0.05 does better" in late
    assert "sarsa alpha=0.6 does better" in overall
