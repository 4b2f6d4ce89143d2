"""A setting that can have no effect is pointed out if typed, and never shown or blamed."""

import pytest

import rlcli

FEW = "--episodes", 5, "--seed", 2
ONLY_SETS = """
from typing import NamedTuple
from rlcli.agents import QTable

class OnlySets(NamedTuple):
    q: QTable

    @classmethod
    def build(cls, setup):
        return cls(setup.q)

    def learn(self, step):
        self.q.set(step.state, step.action, step.reward)
"""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("train --env random-walk --epsilon 1", "epsilon has no effect, since td follows a given"),
        ("train --env cliff --set exploration=softmax --epsilon 1", "since exploration is softmax"),
        ("train --env cliff --set eval_episodes=5", "eval_episodes has no effect"),
        ("train --env cliff --set select=regret", "only `rlcli sweep` reads it"),
        ("trace --env random-walk --epsilon 1", "epsilon has no effect"),
        ("compare td mc-prediction --env random-walk --epsilon 1", "epsilon has no effect"),
        (
            "sweep --env random-walk --set sweep.alpha=[0.1,0.2] --epsilon 1",
            "epsilon has no effect",
        ),
    ],
)
def test_a_typed_setting_with_no_effect_is_pointed_out(cli, arguments, words, uncompiled):
    outcome = cli(*arguments.split(), *FEW)
    assert outcome.status == 0 and outcome.said.count(words) == 1


def test_evaluate_points_out_the_settings_of_training(cli):
    assert "no effect" in cli("evaluate", "random", "--env", "cliff", "--set", "alpha=0.3").said
    assert "no effect" not in cli("evaluate", "random", "--env", "cliff", "--gamma", 0.9).said


def test_a_setting_that_one_of_the_compared_uses_is_not_pointed_out(cli):
    outcome = cli("compare", "qlearning", "reinforce", "--env", "gridworld", "--epsilon", 0.2, *FEW)
    assert outcome.status == 0 and "no effect" not in outcome.said
    assert ["epsilon" in run.settings for run in rlcli.load_run().runs] == [True, False]


def test_an_agent_with_no_step_size_hears_nothing_of_alpha(cli, write, uncompiled):
    assert "α" in cli("train", "--env", "cliff", *FEW).said
    algorithm = f"{write('sets.py', ONLY_SETS)}:OnlySets"
    outcome = cli("train", "--env", "cliff", "--algorithm", algorithm, *FEW)
    assert outcome.status == 0 and "α" not in outcome.said and "alpha" not in outcome.said
    assert rlcli.load_run().summary["notes"]  # It does fail, and is told so.
    again = cli("train", rlcli.load_run().path, "--alpha", 0.5, *FEW)
    assert "alpha has no effect, since OnlySets does not use it" in again.said


def test_a_sample_average_takes_no_alpha(cli):
    averaging = "algorithm={name: monte-carlo, sample_average: true}"
    outcome = cli("train", "--env", "cliff", "--set", averaging, "--alpha", 0.9, *FEW)
    assert "alpha has no effect, since sample_average" in outcome.said
    assert "alpha" not in rlcli.load_run().settings


def test_what_a_saved_run_lends_to_a_comparison_was_not_typed(cli):
    run = rlcli.train(env="cliff", episodes=5, seeds=2)
    assert "no effect" not in cli("compare", run.path, "value-iteration").said
