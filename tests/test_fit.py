"""Learning from logs: the four methods, and the account of what a log cannot tell."""

import json
from pathlib import Path
from tempfile import mkdtemp

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlcli

METHODS = ["model", "pessimistic", "replay", "clone"]
COLUMNS = "state,action,reward,next_state,terminated"


def log_of(*rows, columns=COLUMNS, folder="."):
    path = Path(folder, "log.csv")
    path.write_text("\n".join([columns, *rows]) + "\n")
    return path


def fitted(log, gamma=0.9, **options):
    return rlcli.fit(log, gamma=gamma, **options).summary


def in_sample_and_true(summary):
    return [summary["values"]["policy"][key] for key in ("in_sample", "true")]


def lake_log(episodes, chances, **options):
    """Gymnasium's own steps, with its numbers for actions."""
    env, rng, rows = gymnasium.make("FrozenLake-v1", **options), np.random.default_rng(0), []
    actions = iter(rng.choice(4, 100 * episodes, p=chances).tolist())
    env.reset(seed=0)
    for _ in range(episodes):
        (state, _), over = env.reset(), False
        while not over:
            action = next(actions)
            after, reward, terminated, truncated, _ = env.step(action)
            rows.append(f"{state},{action},{reward},{after},{terminated},{truncated}")
            state, over = after, terminated or truncated
    return log_of(*rows, columns=COLUMNS + ",truncated")


def test_replay_reproduces_the_worked_example(cli, configs):
    options = "--method", "replay", "--sweeps", 60, "--alpha", 0.5, "--gamma", 0.9, "--json"
    result = cli("fit", configs / "logs/inspect.csv", *options).json
    assert result["q"]["start"] == pytest.approx({"quit": 1, "inspect": 2.7}, abs=1e-10, rel=0)
    assert result["policy"] == {"start": "inspect", "ready": "finish"}


def test_replay_goes_in_file_order():
    rows = "ready,finish,3,end,1", "start,inspect,0,ready,0"
    once = {"method": "replay", "sweeps": 1, "alpha": 0.5}
    assert fitted(log_of(*rows), **once)["q"]["start"]["inspect"] == pytest.approx(0.5 * 0.9 * 1.5)
    assert fitted(log_of(*reversed(rows)), **once)["q"]["start"]["inspect"] == 0


def test_replay_gives_sarsa_the_logged_next_action():
    log = log_of("b,good,10,end,1", "a,go,0,b,0", "b,bad,2,end,1")
    values = {
        name: fitted(log, method="replay", alpha=1, algorithm=name)["q"]["a"]["go"]
        for name in ("qlearning", "sarsa")
    }
    assert values == pytest.approx({"qlearning": 9, "sarsa": 1.8})


def test_the_model_weighs_outcomes_by_their_counts():
    log = log_of("a,go,1,b,0", "b,go,10,end,1", *["a,go,2,end,1"] * 3)
    assert fitted(log)["q"]["a"]["go"] == pytest.approx(0.25 * (1 + 9) + 0.75 * 2)


def test_a_large_exploring_log_of_the_slippery_lake_gives_the_optimal_policy():
    rlcli.train({"env": "frozenlake", "seeds": 1}, out="run")
    (log,) = rlcli.export("run", "log", epsilon=0.6, episodes=20_000)
    values = fitted(log, gamma=0.99, env="FrozenLake-v1")["values"]
    assert values["policy"]["true"] == pytest.approx(0.542026, abs=1e-5)
    assert values["optimal"]["true"] == pytest.approx(0.542026, abs=1e-5)


def test_on_the_log_of_a_poor_policy_the_model_beats_cloning():
    log = lake_log(300, [0.1, 0.5, 0.3, 0.1], is_slippery=False)  # mostly down, into a hole
    lake = {"name": "FrozenLake-v1", "is_slippery": False}
    model, clone = fitted(log, method=["model", "clone"], env=lake)["runs"]
    assert model["values"]["policy"]["true"] == pytest.approx(0.590490, abs=1e-5)
    assert clone["values"]["policy"]["true"] == pytest.approx(0, abs=1e-5)
    assert clone["policy"]["0"] == "1"  # as the log wrote it, though the lake calls it down


def test_one_lucky_sample_fools_the_model_but_not_pessimism(write):
    gamble = "[{p: 0.05, reward: 10, end: true}, {p: 0.95, reward: 0, end: true}]"
    actions = f"safe: {{reward: 1, end: true}}, gamble: {gamble}"
    env = write("bet.yaml", f"start: s\ntransitions: {{s: {{{actions}}}}}")
    log = log_of(*["s,safe,1,end,1"] * 25, "s,gamble,10,end,1")
    model, pessimistic = fitted(log, method="model,pessimistic", env=str(env))["runs"]
    assert in_sample_and_true(model) == pytest.approx([10, 0.5])
    assert in_sample_and_true(pessimistic) == pytest.approx([1, 1])
    assert pessimistic["q"]["s"] == pytest.approx({"safe": 1, "gamble": 10 - 2 * 9 * (1 - 1 / 5)})


def test_pessimism_yields_as_the_evidence_grows():
    log = log_of(*["s,safe,1,end,1"] * 100, *["s,gamble,10,end,1"] * 25)
    assert fitted(log, method="pessimistic")["policy"] == {"s": "gamble"}


def test_pessimism_does_not_prefer_a_quick_failure_to_a_long_way():
    way = [f"{n},on,0,{n + 1},0" for n in range(20)] + ["20,on,1,goal,1"]
    falls = [f"{n},jump,0,hole,1" for n in range(21)]
    assert set(fitted(log_of(*falls, *way), method="pessimistic")["policy"].values()) == {"on"}


@pytest.mark.parametrize("method", METHODS)
def test_an_action_that_was_never_tried_does_not_win_with_its_zero(method):
    log = log_of("a,left,-1,b,0", "b,right,-10,end,1")
    summary = fitted(log, method=method, alpha=1)
    assert summary["policy"] == {"a": "left", "b": "right"}
    if method != "clone":
        assert summary["q"]["a"] == pytest.approx({"left": -1 - 0.9 * 10})


def test_a_log_of_nothing_but_quitting_quits_and_says_what_it_cannot_tell(cli):
    log = log_of(*["start,quit,1,end,1"] * 999)
    result = cli("fit", log, "--json").json
    assert result["policy"] == {"start": "quit"}
    assert result["coverage"]["single_action"] == {"count": 1, "states": ["start"]}
    assert result["coverage"]["few_samples"]["count"] == 0
    assert "(start), so the log cannot tell whether another is better" in cli("fit", log).said


@pytest.mark.parametrize("method", METHODS[:3])
def test_no_transition_is_invented_where_episodes_join(method):
    log = log_of("a,go,1,b,1", "b,go,100,c,1")
    assert fitted(log, method=method, alpha=1)["q"] == {"a": {"go": 1}, "b": {"go": 100}}


@pytest.mark.parametrize("method", ["model", "replay"])
@pytest.mark.parametrize(("flags", "cells"), [("terminated", "0,1"), ("done", "1,1")])
def test_a_truncated_row_still_bootstraps(method, flags, cells):
    log = log_of(f"s,stay,1,s,{cells}", columns=f"s,a,r,sp,{flags},truncated")
    q = fitted(log, method=method, alpha=1, sweeps=200)["q"]
    assert q["s"]["stay"] == pytest.approx(10, abs=1e-5)


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("method", METHODS[:3])
def test_a_state_that_was_never_acted_from_looks_no_better_than_known_ones(method, gamma):
    slow = ["b,on,-5,b,0"] * 30 + ["b,on,-5,end,1"]
    log = log_of("a,wander,-1,fog,0", "a,known,-1,b,0", *slow)
    summary = fitted(log, gamma, method=method)
    assert summary["policy"]["a"] == "known"
    assert summary["coverage"]["never_acted_from"]["states"] == ["fog"]


def test_where_no_endings_are_marked_states_without_actions_are_endings(cli):
    log = log_of("a,go,-1,b", "b,go,-2,out", columns="s,a,r,sp")
    assert fitted(log)["q"]["a"]["go"] == pytest.approx(-1 - 0.9 * 2)
    assert "marks no endings, so it is taken to end in 1 state (out)" in cli("fit", log).said


def test_a_truncated_row_is_not_taken_for_an_unmarked_ending():
    log = log_of("a,cut,-1,fog,1", "a,leave,-2,out,0", columns="s,a,r,sp,truncated")
    assert fitted(log)["q"]["a"] == pytest.approx({"cut": -1 + 0.9 * -2 / 0.1, "leave": -2})


def test_at_gamma_1_the_policy_ends_where_circling_would_tie():
    summary = fitted(log_of("a,wait,0,a,0", "a,go,1,end,1"), gamma=1)
    assert summary["policy"] == {"a": "go"}
    assert summary["values"]["policy"]["estimated"] == pytest.approx(1)


def test_at_gamma_1_a_clone_that_circles_has_no_value(cli):
    log = log_of("a,wait,-1,a,0", "a,wait,-1,a,0", "a,go,0,end,1")
    values = fitted(log, gamma=1, method="clone")["values"]
    assert values["policy"]["estimated"] is None
    assert values["logged"]["estimated"] == pytest.approx(-2)
    assert "never ends" in cli("fit", log, "--gamma", 1, "--method", "clone").said


def test_at_gamma_1_every_method_answers_where_only_waiting_is_free():
    log = log_of("a,wait,0,a", "a,work,-1,a", "a,work,-1,a", columns="s,a,r,sp")
    chosen = [run["policy"]["a"] for run in fitted(log, gamma=1, method="all")["runs"]]
    assert chosen == ["wait", "wait", "wait", "work"]


def test_at_gamma_1_a_rewarding_cycle_is_refused(refused):
    assert "'mill'" in refused("fit", log_of("mill,turn,1,mill,0", "mill,go,0,x,1"), "--gamma", 1)


def test_estimates_begin_where_the_environment_does(configs):
    """The log's second row begins an episode in `ready`, which would lift the estimate to 2.8."""
    summary = fitted(configs / "logs/inspect.csv", env="inspect")
    assert in_sample_and_true(summary) == pytest.approx([2.7, 2.7])
    logged = summary["values"]["logged"]
    assert [logged["estimated"], logged["true"]] == pytest.approx([1.85, 1.85])


def test_several_methods_stand_side_by_side_in_80_columns(cli, configs):
    outcome = cli("fit", configs / "logs/lucky.csv", "--method", "all", "--out", "all")
    assert "state model pessimistic replay clone offer double usual double usual" in outcome.said
    assert "transitions 13 episodes 13" in outcome.said
    assert max(map(len, outcome.stdout.splitlines())) <= 80
    assert [run.label for run in rlcli.load_run("all").runs] == METHODS


def test_other_commands_take_a_fit(cli, configs, refused):
    printed = cli("fit", configs / "logs/inspect.csv", "--out", "run", "--json").json
    assert json.loads(Path("run/summary.json").read_text()) == printed
    assert cli("show-path", "run", "--json").json["actions"] == ["inspect", "finish"]
    scored = cli("evaluate", "run", "--env", "inspect", "--json").json
    assert scored["metrics"]["greedy_return"]["mean"] == 3
    assert "--env" in refused("evaluate", "run")


def test_a_fit_on_a_grid_is_drawn_on_its_map(cli):
    # Down and right tie in the first cell, and the log meets them in the other order than the grid.
    log = log_of("0,down,-1,2,0", "2,right,0,goal,1", "0,right,-1,1,0", "1,down,0,3,1")
    summary = fitted(log, env={"map": "S.\n.G"}, out="run")
    path = cli("show-path", "run", "--json").json
    assert path["actions"] == [summary["policy"]["0"], "right"] == ["down", "right"]
    assert "↓" in cli("show-path", "run").stdout


@pytest.mark.parametrize(
    ("row", "options", "words"),
    [
        ("0,up,0,1,0", "--method modle", "Did you mean 'model'"),
        ("0,up,0,1,0", "--sweeps 0", "sweeps"),
        ("0,up,0,1,0", "--penalty -1", "penalty"),
        ("0,up,0,1,0", "--gamma 1.5", "gamma"),
        ("0,up,0,1,0", "--set episodes=5", "episodes plays no part"),
        ("0,up,0,1,0", "--set env.slip=0.1", "needs an environment"),
        ("0,up,0,1,0", "--algorithm q-lambda", "one-step"),
        ("0,fly,0,1,0", "--env cliff", "unknown action 'fly'"),
        ("0,4,0,1,0", "--env cliff", "unknown action '4'"),
        ("99,up,0,1,0", "--env cliff", "a state '99'"),
        ("0,0,0,1,0\n1,up,0,1,0", "--env cliff", "'0' and 'up' are the same action"),
        ("start,finish,0,end,1", "--env inspect", "not a legal action"),
    ],
)
def test_bad_settings_are_refused(row, options, words, refused):
    assert words in refused("fit", log_of(row), *options.split())


STATES = st.sampled_from(["0", "1", "2", "=x"])
ROWS = st.tuples(STATES, st.sampled_from("ab"), st.sampled_from([-1e9, -1, 0, 0.5]), STATES)


@given(
    st.lists(st.tuples(ROWS, st.booleans()), min_size=1, max_size=8), st.sampled_from([0, 0.9, 1])
)
def test_every_method_keeps_to_the_logged_pairs(rows, gamma):
    lines = [",".join(map(str, [*row, ends])) for row, ends in rows]
    log = log_of(*lines, folder=mkdtemp(dir="."))
    try:
        fits = rlcli.fit(log, gamma=gamma, method="all", out=log.parent / "run").runs
    except rlcli.InputError as error:
        assert gamma == 1 and "gamma 1" in str(error)
        return
    logged = {(state, action) for (state, action, *_), _ in rows}
    for fit in fits:
        assert set(fit.summary["policy"].items()) <= logged
        assert {(state, action) for state, q in fit.summary["q"].items() for action in q} == logged
    model, pessimistic, _, clone = (fit.summary["values"]["policy"]["estimated"] for fit in fits)
    if gamma < 1:
        slack = 1e-5 + 1e-9 * abs(clone)
        assert model + slack >= pessimistic >= clone - slack


def test_a_replay_that_has_not_settled_says_so():
    (log,) = rlcli.export(rlcli.train(env="cliff", seeds=1), "log", epsilon=0.3)
    hasty, patient = (rlcli.fit(log, method="replay", sweeps=n).summary["notes"] for n in (1, 300))
    assert hasty[0]["kind"] == "unsettled"
    assert "unsettled" not in [note["kind"] for note in patient]


def test_an_option_of_another_method_is_pointed_out(cli):
    said = cli("fit", log_of("a,go,1,b,1"), "--penalty", 1, "--sweeps", 3).said
    assert "penalty is for --method pessimistic" in said
    assert "sweeps is for --method replay" in said
