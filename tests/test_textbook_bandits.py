"""Chapter 2 and DeepSea, against figures from independently simulated seeds."""

import pytest
from test_textbook_sampled import assert_mean

import rlcli

GRADIENT = {"env.centre": 4, "algorithm": "reinforce", "alpha": 0.1}
# The mean and sd of the reward, of the best arm's share of the last 100 pulls, and of the regret.
TESTBED = {
    "greedy": ({"epsilon": 0}, (1.025, 0.606), (0.354, 0.478), (520.7, 587.9)),
    "ε 0.01": ({"epsilon": 0.01}, (1.194, 0.584), (0.597, 0.481), (350.5, 429.5)),
    "ε 0.1": ({"epsilon": 0.1}, (1.302, 0.540), (0.799, 0.293), (232.9, 123.2)),
    "optimistic": (
        {"epsilon": 0, "initial_q": 5, "alpha": 0.1},
        (1.296, 0.591),
        (0.857, 0.321),
        (242.2, 36.8),
    ),
    "ucb": (
        {"exploration": {"name": "ucb", "c": 2}},
        (1.396, 0.605),
        (0.854, 0.222),
        (148.3, 33.7),
    ),
    "gradient": (GRADIENT, (5.358, 0.599), (0.851, 0.332), (186.3, 88.7)),
    "no baseline": (
        GRADIENT | {"algorithm.baseline": False},
        (5.091, 0.665),
        (0.495, 0.493),
        (453.3, 446.4),
    ),
}


@pytest.mark.parametrize("learner", TESTBED)
def test_the_ten_armed_testbed(learner):
    settings, *targets = TESTBED[learner]
    run = rlcli.train(env="bandit", seeds=2000, **settings)
    for metric, target in zip(("train_return", "best_action", "regret"), targets, strict=True):
        assert_mean(run.scores[metric], *target, reference_seeds=20_000)
    # The mean of the largest of ten standard normals.
    best = run.baseline("optimal", "greedy_return") - settings.get("env.centre", 0)
    assert_mean(best, 1.538753, 0.586808, reference_seeds=10**9)


def test_figure_2_3_names_both_its_lines(configs):
    realistic = {"initial_q": 0, "epsilon": 0.1}
    group = rlcli.compare(configs / "textbook/optimism.yaml", realistic, seeds=50)
    labels = [run.label for run in group.runs]
    assert labels == ["epsilon=0 initial_q=5", "epsilon=0.1 initial_q=0"]


@pytest.mark.parametrize(("size", "most"), [(10, 2), (16, 0)])
def test_random_exploring_next_to_never_finds_the_treasure(size, most):
    """The first episode is at random, so it finds the treasure in one seed of 2 ** size."""
    run = rlcli.train(env={"name": "deep-sea", "size": size}, seeds=30)
    assert run.returns.shape == (30, 2000)
    assert (run.returns.max(axis=1) > 0).sum() <= most
