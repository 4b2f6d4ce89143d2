"""A built-in's preset learns it, with nothing to remark on."""

import pytest

import rlcli


@pytest.mark.parametrize(
    ("env", "gap"),
    [
        ("jump-grid", 0.1),
        ("corner-grid", 0.01),
        ("gambler", 0.015),
        ("blackjack", 0.005),
        ("forest", 0.01),
        ("riverswim", 0.01),
    ],
)
def test_the_preset_comes_close_to_the_optimum(env, gap):
    run = rlcli.train(env=env, seeds=5)
    assert run.scores["value_gap"].mean() < gap
    assert run.summary["notes"] == []
