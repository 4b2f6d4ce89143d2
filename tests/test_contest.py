"""A sweep over algorithms: each at its own best, and one score over several environments."""

import csv

import numpy as np
import pytest

import rlcli

SMALL = {"episodes": 30, "seeds": 12}
BANDITS = [{"name": "bandit", "arms": 3}, {"name": "bandit", "centre": 4}]
ALPHAS = [0.02, 0.3]


def cells(sweep):
    return [cell["settings"] for cell in sweep.summary["cells"]]


def test_an_option_goes_to_the_algorithms_that_have_it():
    grid = {"algorithm": ["qlearning", "n-step-sarsa"], "algorithm.n": [1, 3]}
    sweep = rlcli.sweep(env="cliff", sweep=grid, **SMALL)
    assert cells(sweep) == [
        {"algorithm": "qlearning"},
        {"algorithm": "n-step-sarsa", "algorithm.n": 1},
        {"algorithm": "n-step-sarsa", "algorithm.n": 3},
    ]
    assert [run.settings["algorithm"]["n"] for run in sweep.runs[1:]] == [1, 3]
    fixed = rlcli.sweep(
        {"algorithm.n": 2}, env="cliff", sweep={"algorithm": grid["algorithm"]}, **SMALL
    )
    assert [run.settings["algorithm"] for run in fixed.runs] == [
        "qlearning",
        {"name": "n-step-sarsa", "n": 2},
    ]


def test_a_setting_that_plays_no_part_makes_no_more_cells(cli, unrendered):
    grid = "sweep={exploration: [ucb, epsilon-greedy], epsilon: [0.1, 0.3]}"
    outcome = cli("sweep", "--env", "bandit", "--set", grid, "--episodes", 30, "--out", "grid")
    assert (outcome.status, "no effect" in outcome.said) == (0, False)
    assert cells(rlcli.load_run("grid")) == [
        {"exploration": "ucb"},
        {"exploration": "epsilon-greedy", "epsilon": 0.1},
        {"exploration": "epsilon-greedy", "epsilon": 0.3},
    ]
    assert cli("report", "grid").status == 0


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ("{algorithm: [qlearning, sarsa], algorithm.n: [1, 2]}", "'n'"),
        ("{algorithm: [qlearning, n-step-sarsa], algorithm.n: [1, 0]}", "n: should"),
        ("{eval_episodes: [1, 2]}", "no effect, since the scores are exact"),
    ],
)
def test_a_grid_that_means_nothing_is_refused(refused, grid, cause):
    assert cause in refused("sweep", "--env", "cliff", "--set", f"sweep={grid}")


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    grid = {"env": BANDITS, "algorithm": ["qlearning", "reinforce"], "alpha": ALPHAS}
    out = tmp_path_factory.mktemp("contest") / "sweep"
    return rlcli.sweep(sweep=grid, select="regret", episodes=60, seeds=40, out=out)


def test_each_algorithms_best_cell_is_trained_again_on_fresh_seeds(contest):
    entries = contest.summary["by_algorithm"]
    assert [(each["environment"], each["algorithm"]) for each in entries] == [
        (env, name) for env in (0, 1) for name in ("qlearning", "reinforce")
    ]
    for entry in entries:
        task = {"env": BANDITS[entry["environment"]], "algorithm": entry["algorithm"]}
        tried = [rlcli.train(task, alpha=alpha, episodes=60, seeds=40) for alpha in ALPHAS]
        best = ALPHAS[np.argmin([run.scores["regret"].mean() for run in tried])]
        assert (entry["settings"], entry["tuned"]) == (task | {"alpha": best}, {"alpha": best})
        fresh = rlcli.train(task, alpha=best, episodes=60, seeds="40-79")
        assert entry["metrics"] == fresh.metrics


def test_the_overall_score_lies_between_random_and_optimal_on_the_fresh_instances(contest):
    shares = []
    for run in contest.finalists:
        arms = np.array([run.model(position).reward for position in range(40)])
        random, optimal = arms.mean(), arms.max(axis=1).mean()
        shares.append((run.scores["train_return"].mean() - random) / (optimal - random))
    summary = contest.summary
    assert [each["score"]["mean"] for each in summary["by_algorithm"]] == pytest.approx(shares)
    for entry, mean in zip(summary["overall"], np.reshape(shares, (2, 2)).mean(0), strict=True):
        low, high = entry["score"]["ci95"]
        assert low < entry["score"]["mean"] == pytest.approx(mean)
        assert mean < high < low + 0.4


def test_the_interval_is_as_wide_as_resampling_the_seeds_gives(contest):
    resampled, ratios = np.random.default_rng(0).integers(40, size=(4000, 40)), []
    for run in contest.finalists[::2]:
        random, optimal = (run.baseline(name, "greedy_return") for name in ("random", "optimal"))
        gained, possible = run.scores["train_return"] - random, optimal - random
        ratios.append(gained[resampled].mean(axis=1) / possible[resampled].mean(axis=1))
    ends = np.percentile(np.mean(ratios, axis=0), [2.5, 97.5])
    assert np.ptp(contest.summary["overall"][0]["score"]["ci95"]) == pytest.approx(
        np.ptp(ends), rel=0.25
    )


def test_a_contest_stopped_among_its_fresh_runs_resumes(contest):
    def stop(done, total):
        if total == 4 * 40:
            raise KeyboardInterrupt

    settings = {"select": "regret", "episodes": 60, "seeds": 40}
    with pytest.raises(KeyboardInterrupt):
        rlcli.sweep(sweep=contest.summary["grid"], out="stopped", progress=stop, **settings)
    assert rlcli.resume("stopped").summary["overall"] == contest.summary["overall"]


def test_the_terminal_and_the_report_give_the_overall_score(contest, cli):
    scores = {each["algorithm"]: each["score"]["mean"] for each in contest.summary["overall"]}
    said = cli("report", contest.path).said
    assert all(f"{name} {score:.3f}" in said for name, score in scores.items())
    [drawn] = contest.path.rglob("overall.csv")
    rows = csv.DictReader(drawn.read_text().splitlines())
    assert {
        row["algorithm"]: float(row["score"]) for row in rows if row["environment"] == "overall"
    } == pytest.approx(scores)


def test_equal_algorithms_are_not_told_apart(cli):
    """Without a next state to look at, SARSA is Q-learning."""
    grid = "sweep={algorithm: [qlearning, sarsa], env.arms: [2, 5]}"
    said = cli("sweep", "--env", "bandit", "--episodes", 30, "--seeds", 5, "--set", grid).said
    assert "Overall, they score the same." in said
    assert "bandit arms 5" in said


def test_each_environment_keeps_its_own_gamma_and_limit(cli):
    grid = "sweep={env: [bandit, riverswim], algorithm: [qlearning, sarsa]}"
    budget = "--steps", 100, "--seeds", 3, "--set", "select=regret", "--out", "both"
    heading = cli("sweep", "--set", grid, *budget).stdout.partition("\n\n")[0]
    assert "100 steps" in heading
    assert not any(word in heading for word in ("γ", "horizon", "max_steps"))
    sweep = rlcli.load_run("both")
    assert [run.scoring_steps for run in sweep.finalists] == [1, 1, 20, 20]
    assert sweep.summary["overall_on"] == "train_return"


def test_a_solver_and_a_prediction_can_be_in_a_contest(cli, unrendered):
    rivals = "algorithm: [qlearning, value-iteration], alpha: [0.1, 0.5]"
    grid = f"sweep={{env: [cliff, gridworld], {rivals}}}"
    found = cli("sweep", "--set", grid, "--episodes", 5, "--seeds", 6, "--json", "--out", "a").json
    assert len(found["cells"]) == 6
    assert found["overall"][1]["score"]["mean"] == pytest.approx(1)
    grid = "sweep={env: [random-walk, random-walk-19], algorithm: [td, mc-prediction]}"
    found = cli("sweep", "--set", grid, "--episodes", 5, "--seeds", 6, "--json", "--out", "b").json
    assert (len(found["by_algorithm"]), "overall" in found) == (4, False)
    assert cli("report", "a").status == cli("report", "b").status == 0


def test_there_is_no_score_where_no_policy_beats_a_random_one():
    flat = {"name": "bandit", "means": [1, 1]}
    sweep = rlcli.sweep(
        sweep={"env": [flat, "bandit"], "algorithm": ["qlearning", "sarsa"]}, **SMALL
    )
    assert "overall" not in sweep.summary
    assert [note["kind"] for note in sweep.summary["notes"]] == ["no_overall"]


def test_there_is_an_overall_score_under_the_average_objective(cli):
    grid = "sweep={algorithm: [qlearning, value-iteration], env: [forest, riverswim]}"
    said = cli("sweep", "--objective", "average", "--steps", 200, "--seeds", 2, "--set", grid).said
    assert "Overall: the final policy's reward a step" in said
    assert "value-iteration 1.000" in said
