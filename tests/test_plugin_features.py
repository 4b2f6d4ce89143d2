"""What a plug-in can bring: its own policy, metrics and schedules, or an older release's code."""

import re
from pathlib import Path

import numpy as np
import pytest

import rlcli
from rlcli.agents.registry import ALGORITHMS

OWN_TABLE = """
from typing import NamedTuple
import numpy as np
from rlcli.agents import Stream, algorithm

@algorithm(one_step=False)
class OwnTable(NamedTuple):
    values: np.ndarray
    rng: Stream

    @classmethod
    def build(cls, setup):
        return cls(np.zeros(setup.shape), setup.rng)

    def act(self, state):
        return self.rng.below(4) if self.rng.uniform() < 0.1 else self.values[state].argmax()

    def learn(self, step):
        future = 0.0 if step.terminated else self.values[step.next_state].max()
        self.values[step.state, step.action] = step.reward + future
"""

REINFORCE = """
from typing import NamedTuple
import numpy as np
from rlcli.agents import algorithm

@algorithm(one_step=False)
class Reinforce(NamedTuple):
    theta: np.ndarray
    taken: np.ndarray  # how often each action was, in this episode
    chances: np.ndarray

    @classmethod
    def build(cls, setup):
        return cls(np.zeros(2), np.zeros(2), np.zeros(2))

    def policy(self, state, chances):
        chances[0] = 1 / (1 + np.exp(self.theta[1] - self.theta[0]))
        chances[1] = 1 - chances[0]

    def learn(self, step):
        self.taken[step.action] += 1
        if step.last:
            self.policy(step.state, self.chances)
            steps = self.taken[0] + self.taken[1]
            for action in range(2):
                gradient = self.taken[action] - steps * self.chances[action]
                self.theta[action] += 2e-5 * -steps * gradient
                self.taken[action] = 0
"""

METERED = """
from typing import NamedTuple
from rlcli.agents import Meter, QTable, Rate, Schedule, algorithm

@algorithm()
class Metered(NamedTuple):
    q: QTable
    weight: Rate
    weights: Meter

    @classmethod
    def build(cls, setup, weight: Schedule = 1.0):
        return cls(setup.q, setup.rate(weight), setup.meter("weight", higher_is_better=False))

    def learn(self, step):
        self.weights.record(self.weight.use(step.state, step.action))
        self.q.set(step.state, step.action, step.reward)
"""
TEN_STEPS_EACH = {"env": "cliff", "episodes": 4, "max_steps": 10, "seeds": 3}

TESTS = Path(__file__).parent
ALGORITHMS_OF_0_1 = (
    "qlearning sarsa expected-sarsa double-q n-step-sarsa sarsa-lambda q-lambda monte-carlo dyna-q "
    "dyna-q-plus prioritized-sweeping td n-step-td td-lambda mc-prediction"
)


def test_an_agent_with_its_own_table_is_told_what_to_add_and_then_gets_its_true_score(
    write, refused
):
    write("mine.py", OWN_TABLE)
    said = refused("train", "--env", "gridworld", "--algorithm", "mine.py:OwnTable")
    heading, body = said.split("add: ")[1].split(": ")
    write("mine.py", f"{OWN_TABLE}\n    {heading}:\n        {body}\n")
    run = rlcli.train(env="gridworld", algorithm="mine.py:OwnTable", seeds=3)
    assert run.scores["greedy_return"].tolist() == [-5] * 3  # Six moves, and the last is free.


def test_a_reinforce_plug_in_is_scored_by_its_own_chances(write):
    write("mine.py", REINFORCE)
    run = rlcli.train(env="short-corridor", algorithm="mine.py:Reinforce", episodes=30_000, seeds=3)
    right = run.policies[:, 0, 1]
    # Sutton and Barto, example 13.1. Either plain choice would never arrive.
    assert run.scores["greedy_return"] == pytest.approx(-2 * (2 - right) / (right * (1 - right)))
    assert right == pytest.approx(2 - 2**0.5, abs=0.05)


def test_a_scheduled_option_shows_in_a_meter_as_a_metric_and_a_curve(write, cli):
    write("mine.py", METERED)
    falling = {"schedule": "linear", "start": 8, "end": 0, "episodes": 4}
    run = rlcli.train(algorithm={"name": "mine.py:Metered", "weight": falling}, **TEN_STEPS_EACH)
    assert run.curve("weight").values.tolist() == [[8, 6, 4, 2]] * 3
    assert run.scores["weight"].tolist() == [2] * 3  # over the last tenth of training
    said = cli("train", run.path / "config.yaml", "--curve", "weight").stdout
    assert re.search(r"^  weight +2\b", said, re.MULTILINE)
    assert re.search(r"^weight\n.*┤", said, re.MULTILINE | re.IGNORECASE)


def test_a_sweep_selects_by_a_meter_in_its_own_direction(write, cli):
    write("mine.py", METERED)
    options = "--env cliff --algorithm mine.py:Metered --episodes 4 --seeds 3 --json"
    grid = "--set sweep.algorithm.weight=[3,1,2] --set select=weight"
    best = cli("sweep", *options.split(), *grid.split()).json["best"]
    assert best["settings"] == {"algorithm.weight": 1}


def assert_the_copy_matches(name):
    """A copy of a built-in of release 0.1, with its imports changed as the changelog says."""
    changelog = (TESTS.parent / "CHANGELOG.md").read_text("utf-8")
    (step,) = (line for line in changelog.splitlines() if "copy of a built-in" in line)
    moved = "|".join(re.findall(r"`(rlcli\.agents\.\w+)`", step))
    moved += r"|rlcli\.agents\.\w+(?= import VISIT)" * ("`VISIT`" in step)
    for file in (TESTS / "agents_0_1").glob("*.py"):
        Path(file.name).write_text(re.sub(moved, "rlcli.agents", file.read_text("utf-8")), "utf-8")
    module, cls = ALGORITHMS[name].split(".")
    env = "random-walk" if module == "prediction" else "gridworld"
    copy, built_in = (
        rlcli.train(env=env, algorithm=each, episodes=3, seeds=1).q_tables
        for each in (f"{module}.py:{cls}", name)
    )
    assert np.array_equal(copy, built_in)


@pytest.mark.parametrize("name", ALGORITHMS_OF_0_1.split())
def test_copies_of_the_first_built_ins_work_after_the_changelogs_step(name, uncompiled):
    assert_the_copy_matches(name)


def test_a_copy_compiles_with_the_parts_that_it_imports():
    assert_the_copy_matches("dyna-q")


def test_a_method_can_print(write, cli, process):
    write("mine.py", METERED + "        print('paid', step.reward)\n")
    command = "train --env gridworld --algorithm mine.py:Metered --episodes 1 --seeds 1"
    assert "paid -1.0" in cli(*command.split()).said
    assert "paid -1.0" in process(*command.split()).said  # This one loads it from the cache.
