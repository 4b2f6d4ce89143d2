"""A simulator gives its exact table or runs live, and never gives a wrong table."""

import random
import time
from collections import Counter
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import simulators
from simulators import DRAWS, TICKETS, random_model

import rlcli
from rlcli.envs.unfold import unfolding

FILE = Path(simulators.__file__)
PLACES = ["number", "object", "array", "nested"]


def env(name, **options):
    return {"name": f"{FILE}:{name}", **options}


def score(result, metric="greedy_return"):
    return result.summary["metrics"][metric]["mean"]


@pytest.mark.parametrize("number", range(2 * len(DRAWS)))
def test_a_simulator_of_a_random_model_gives_that_model_back(number):
    style = {"draw": list(DRAWS)[number // 2], "place": PLACES[number % 7 % 4]}
    mdp = rlcli.solve(env=env("Generated", number=number, keeps_books=number % 2 == 1, **style)).mdp
    starts, table = random_model(number)
    reached, expected = list(set(starts)), Counter()
    for state in reached:
        for action, tickets in enumerate(table[state]):
            for after, reward, ended in tickets:
                expected[state, action, after, reward, ended] += 1 / TICKETS
                if not ended and after not in reached:
                    reached.append(after)
    actions = mdp.each_outcome(np.arange(mdp.n_actions))
    outcomes = zip(mdp.sources(), actions, mdp.next_state, mdp.reward, mdp.terminated, strict=True)
    assert dict(zip(outcomes, mdp.probability, strict=True)) == pytest.approx(expected)
    assert mdp.start == pytest.approx(np.bincount(starts, minlength=len(table)) / TICKETS)


@pytest.mark.parametrize(
    ("name", "best"),
    [
        ("HiddenKey", 5),
        ("PaysByTime", 6),
        ("PaysOnOneStep", 61),  # 39 steps at -1, and the 40th ends it
        ("Wanders", 10),
        ("Fuel", 3),
        ("PaysForNewCells", 5),
        ("PaysForRepeats", -8),
        ("ImportsChoice", -8),
        ("OwnGenerator", -8),
        ("Counts", -8),
        ("GivesUp", -8),
        ("LargeMap", 3),
        ("wrapped", -12),
        ("Tutorial", -2),  # Two different cells of a 3×3 grid are two steps apart on average.
    ],
)
def test_a_trap_that_unfolds_has_the_right_value(name, best):
    assert rlcli.solve(env=env(name), gamma=1).start_value == pytest.approx(best, abs=1e-6)


def test_a_rare_event_deep_in_the_problem_is_in_the_table():
    assert rlcli.solve(env=env("RareAndDeep"), gamma=1).q[3, 1] == pytest.approx(-1)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("InGlobal", "the global CALLS"),
        ("InClass", "Class.ended"),
        ("InIterator", "the global TURNS"),
        ("in_closure", "the variable total"),
        ("KeptOverReset", "carries self.has_won over"),
        ("Curriculum", "carries self.episodes over"),
        ("Reseeds", "seeds its generator again"),
        ("FixesItsSeed", "again in each episode (simulators.py, line"),
        ("NeverClears", "carries self.total over"),
        ("UsesSeed", "uses the seed"),
        ("ListedGenerator", "self.rngs"),
        ("DefaultArgument", "the function pay holds a Random"),
        ("FreshGenerator", "a generator of its own (simulators.py, line"),
        ("Noisy", "gauss() (simulators.py, line"),
        ("UniformReward", "continuous"),
        ("ReadsClock", "time of day"),
        ("CutAtAPlace", "truncates"),
        ("Unbounded", "count in self.t"),
        ("Dealer", "the draws at simulators.py, line"),
        ("SwallowsErrors", "normal()"),
        ("InAFile", "could not be found"),
    ],
)
def test_a_trap_that_does_not_unfold_is_named(name, reason, monkeypatch):
    monkeypatch.setattr(unfolding, "THOROUGH", 500_000)
    with pytest.raises(rlcli.InputError, match="cannot be solved exactly") as refusal:
        rlcli.solve(env=env(name))
    assert reason in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ({"id": "FrozenLake-v1"}, 0.542026),
        ({"id": "CliffWalkingSlippery-v1"}, -46.352672),
        ({"id": "Taxi-v4", "is_rainy": True}, 2.247629),
    ],
)
def test_gymnasiums_own_steps_unfold_to_its_tables_values(options, value):
    assert rlcli.solve(env=env("made", **options)).start_value == pytest.approx(value, abs=2e-6)


@pytest.mark.parametrize(
    ("choice", "make", "steps"),
    [
        (env("sticky"), simulators.sticky, 6),
        (
            {"name": "Taxi-v4", "fickle_passenger": True},
            lambda: gymnasium.make("Taxi-v4", fickle_passenger=True),
            200,
        ),
    ],
)
def test_an_exact_score_is_what_the_saved_table_earns_in_gymnasium(choice, make, steps):
    run = rlcli.train(env=choice, seeds=1, max_steps=steps, workers=1)
    policy, real, returns = run.q_tables[0].argmax(axis=1), make(), np.zeros(1500)
    for episode in range(len(returns)):
        seen, _ = real.reset(seed=None if episode else 0)
        for _ in range(steps):
            seen, reward, ended, _, _ = real.step(policy[seen])
            returns[episode] += reward
            if ended:
                break
    assert run.summary["exact"]
    assert score(run) == pytest.approx(returns.mean(), abs=1e-9 + returns.std() / 10)


def test_an_agent_does_not_see_hidden_state_and_solve_names_it():
    run = rlcli.train(env=env("HiddenKey"), seeds=1, shaping={"potential": {3: 1}})
    assert run.q_tables.shape == (1, 5, 2)
    assert {"2, has_key=True", "2, has_key=False"} < set(
        rlcli.solve(env=env("HiddenKey")).summary["states"]
    )


def test_a_count_that_only_truncates_is_the_limit_and_no_state():
    run = rlcli.train(env=env("Generated", number=3, keeps_books=True), seeds=1, episodes=5)
    assert run.settings["max_steps"] == 30
    assert run.model().n_states == len(random_model(3)[1])


def test_no_setting_makes_episodes_longer_than_the_class_lets_them_be():
    cut = env("CutEarly")
    run = rlcli.train(env=cut, seeds=1, episodes=2, max_steps=50, eval_max_steps=70)
    assert run.returns.tolist() == [[6, 6]]
    assert score(run) == score(rlcli.evaluate("random", env=cut, max_steps=50)) == 6
    with pytest.raises(rlcli.InputError, match="after 6 steps itself, so the horizon"):
        rlcli.solve(env=cut, horizon=7)


def test_a_plain_class_in_old_gyms_form_unfolds_quietly(capsys):
    solution = rlcli.solve(env=env("OldGrid"), gamma=1)
    assert solution.start_value == pytest.approx(-4 / 0.8)
    assert [each.name for each in solution.mdp.names.states.variables] == ["row", "column"]
    assert capsys.readouterr().out.count("moved") < 10


def test_one_line_says_why_a_run_is_live(cli, in_process):
    quick = ("--seeds", 1, "--episodes", 3, "--workers", 1)
    assert "self.has_won" in cli("train", "--env", f"{FILE}:KeptOverReset", *quick).said
    for name in (f"{FILE}:Hall", "FrozenLake-v1"):
        assert cli("train", "--env", name, *quick, "--json").json["exact"]
        assert not cli("train", "--env", name, *quick, "--set", "live=true", "--json").json["exact"]


def test_live_is_refused_where_it_cannot_be_had(refused):
    assert "rlcli's own" in refused("train", "--env", "gridworld", "--set", "live=true")
    assert "built-in `blackjack`" in refused("solve", "--env", "Blackjack-v1")
    assert "gauss()" in refused("train", "--env", f"{FILE}:Noisy", "--set", "live=false")


def test_solve_and_live_false_go_on_for_longer(monkeypatch):
    monkeypatch.setattr(unfolding, "BRIEF", 50_000)
    tutorial, calls = env("Tutorial"), []
    assert not rlcli.evaluate("random", env=tutorial, eval_episodes=1).summary["exact"]
    assert rlcli.evaluate("random", env=tutorial, live=False).summary["exact"]
    rlcli.solve(env=tutorial, progress=lambda *counts: calls.append(counts), out="solved")
    assert rlcli.evaluate("solved").summary["exact"]
    assert calls[-1] == (72, 72)


@pytest.mark.parametrize("name", ["wrapped", "Noisy"])
def test_unfolding_leaves_classes_and_modules_as_they_were(name):
    def everything():
        owners = (random, np.random, time, gymnasium.wrappers.TimeLimit)
        return [dict(vars(owner)) for owner in owners], print, random.getstate()

    rlcli.evaluate("random", env=env(name), eval_episodes=1)
    before = everything()
    rlcli.evaluate("random", env=env(name), eval_episodes=1)
    assert everything() == before
    assert not hasattr(gymnasium.wrappers.TimeLimit, "_elapsed_steps")


def test_the_step_is_an_axis_of_hidden_states(cli):
    assert cli("solve", "--env", f"{FILE}:PaysByTime", "--axes", "state,step").status == 0


def test_a_solution_says_that_it_leaves_out_the_limit(cli):
    solve = ("solve", "--env", "FrozenLake-v1")
    assert "leave out its limit of 100 steps" in cli(*solve).said
    assert "leave out" not in cli(*solve, "--horizon", "100").said
    assert "leave out its limit of 6 steps" in cli("solve", "--env", f"{FILE}:CutEarly").said
    for counts_its_steps in (f"{FILE}:PaysByTime", "deep-sea"):
        assert "leave out" not in cli("solve", "--env", counts_its_steps).said
