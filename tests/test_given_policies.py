"""Policies with chances and Q-tables from other programs, in `evaluate` and in `initial_q`."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import rlcli

# The 4 x 12 cliff: up from the start, right along the edge, then down. Up, right, down and left.
EDGE = np.array([[1] * 11 + [2]] * 3 + [[0] * 12]).ravel()
EDGE_Q = np.where(EDGE[:, None] == np.arange(4), -1.5, -2.5)


def mean(evaluation, metric="greedy_return"):
    return evaluation.metrics[metric]["mean"]


@pytest.mark.parametrize("seed", range(5))
def test_a_stochastic_policy_is_scored_as_a_linear_solve_scores_it(seed, write):
    rng, states, gamma = np.random.default_rng(seed), 6, 0.9
    moves = rng.dirichlet(np.ones(states), (2, states))
    rewards, chances = rng.normal(size=(states, 2)), rng.dirichlet([1, 1], states)
    np.savez("model.npz", P=moves, R=rewards, start=np.eye(states)[0])
    rows = [f"{s},{a},{chances[s, a]}" for s in range(states) for a in (0, 1)]
    file = write("mixed.csv", "\n".join(["state,action,probability", *rows]))

    chain, pay = np.einsum("sa,ast->st", chances, moves), (chances * rewards).sum(axis=1)
    value = np.linalg.solve(np.eye(states) - gamma * chain, pay)[0]
    within_20 = sum(np.linalg.matrix_power(chain, step) @ pay for step in range(20))[0]
    best = rlcli.solve(env="model.npz", gamma=gamma).start_value
    for policy in (file, chances):
        scored = rlcli.evaluate(policy, env="model.npz", gamma=gamma, max_steps=20)
        assert mean(scored) == pytest.approx(within_20)
        assert mean(scored, "value_gap") == pytest.approx(best - value)


def test_a_q_table_is_scored_in_whichever_form_it_was_saved(write):
    np.save("q.npy", EDGE_Q)
    np.savetxt("bare.csv", EDGE_Q, delimiter=",")
    np.savetxt("spaces.txt", EDGE_Q)
    labelled = [f"{state};" + ";".join(map(str, q[::-1])) for state, q in enumerate(EDGE_Q)]
    write("named.csv", "\n".join(["state;left;down;right;up", *labelled[::-1]]).replace(".", ","))
    np.savetxt("trailing.csv", EDGE_Q, delimiter=",", newline=",\n")
    with_states = np.column_stack([EDGE_Q, np.arange(48)])
    np.savetxt("last.csv", with_states, "%g", ",", header="up,right,down,left,state", comments="")
    forms = (
        "trailing.csv",
        "last.csv",
        "q.npy",
        "bare.csv",
        "spaces.txt",
        "named.csv",
        EDGE_Q,
        EDGE_Q.reshape(4, 12, 4),
        EDGE,
    )
    for given in (*forms, EDGE.tolist(), "optimal"):
        assert mean(rlcli.evaluate(given, env="cliff")) == -13


def test_the_optimal_policy_plays_in_gymnasium_too():
    assert mean(rlcli.evaluate("optimal", env="cliff", reset_seeds=[1, 2])) == -13


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (np.zeros((5, 3)), "does not fit 48 states and 4 actions"),
        (np.full(48, 4), "entry 0 is 4, and the actions run from 0 to 3"),
        ([[1], [1, 2]], "as many in each row"),
        (object(), "must hold numbers"),
    ],
)
def test_an_array_that_is_no_policy_is_refused(given, words):
    with pytest.raises(rlcli.InputError, match=words):
        rlcli.evaluate(given, env="cliff")


def test_chances_that_do_not_sum_to_1_are_refused_with_their_line(refused, write):
    write("p.csv", "state,action,probability\n36,up,0.5\n36,left,0.2\n")
    said = refused("evaluate", "p.csv", "--env", "cliff")
    assert "line 2" in said and "do not sum to 1" in said


@pytest.mark.parametrize(("algorithm", "form"), [("qlearning", "csv"), ("reinforce", "policy")])
def test_what_is_exported_scores_as_the_run_does(algorithm, form):
    run = rlcli.train(env="gridworld", algorithm=algorithm, episodes=20, seed=0)
    (file,) = rlcli.export(run, form)
    assert mean(rlcli.evaluate(file, env="gridworld")) == pytest.approx(mean(run))


def test_a_fit_exported_as_a_policy_scores_as_the_fit_does(write):
    log = write(
        "log.csv", "state,action,reward,next_state,terminated\n0,down,0,4,0\n4,down,1,8,1\n"
    )
    fit = rlcli.fit(log)
    (file,) = rlcli.export(fit, "policy")
    direct, exported = (rlcli.evaluate(each, env="frozenlake") for each in (fit, file))
    assert mean(exported) == pytest.approx(mean(direct))
    assert 0 < mean(direct) < 0.1


def test_training_goes_on_from_a_table_and_keeps_its_own_copy():
    np.save("q.npy", EDGE_Q)
    for given in ("q.npy", EDGE_Q):
        assert rlcli.trace(env="cliff", initial_q=given, epsilon=0).updates[0]["old"] == -1.5
    run = rlcli.train(env="cliff", initial_q="q.npy", epsilon=0, episodes=1, seeds=2)
    assert run.returns.tolist() == [[-13], [-13]]
    Path("q.npy").unlink()
    assert np.array_equal(rlcli.train(run.path).q_tables, run.q_tables)


def test_each_seed_goes_on_from_its_own_table_in_a_saved_run():
    first = rlcli.train(env="cliff", episodes=30, seeds=3)
    later = rlcli.train(env="cliff", initial_q=first, steps=1, seeds=3)
    assert ((later.q_tables != first.q_tables).sum(axis=(1, 2)) <= 1).all()
    shutil.rmtree(first.path)
    assert np.array_equal(rlcli.train(later.path, seed=2).q_tables[0], later.q_tables[2])


def test_a_policy_or_a_missing_file_is_no_first_table(refused, write):
    write("p.csv", "state,action\n36,up\n")
    assert "this is a policy" in refused("train", "--env", "cliff", "--set", "initial_q=p.csv")
    assert "no such Q-table" in refused("train", "--env", "cliff", "--set", "initial_q=high")


# In `inspect`, quitting pays 1, and inspecting and then finishing pays 3.
def test_a_policy_sheet_may_have_its_own_heading_for_the_state(write):
    sheet = write("rule.csv", "Condition;Action\nstart;inspect\nready;finish\n")
    assert mean(rlcli.evaluate(sheet, config={"env": "inspect"})) == 3


def test_a_policy_sheet_may_have_a_column_for_each_variable(write):
    rows = ["x,y,action,to x,to y,p,reward,end", "0,1,a,1,0,1,0,0", "1,0,a,1,0,1,1,1"]
    model = "\n".join([*rows, "1,0,b,1,0,1,5,1"])
    columns = {"state": "x,y", "next_state": "to x,to y"}
    env = {"name": str(write("model.csv", model)), "columns": columns}
    for heading in ("action", "Order"):
        sheet = write("rule.csv", f"Y,X,{heading}\n1,0,a\n0,1,b\n")
        assert mean(rlcli.evaluate(sheet, env=env)) == 5


@pytest.mark.parametrize("horizon, value", [(1, 0), (2, 3)])
def test_a_policy_that_ignores_the_time_is_scored_under_a_horizon(write, horizon, value):
    sheet = write("rule.csv", "state,action\nstart,inspect\nready,finish\n")
    assert mean(rlcli.evaluate(sheet, env="inspect", horizon=horizon)) == value


def test_pandas_objects_are_read_by_their_labels():
    pd = pytest.importorskip("pandas")
    actions = pd.Series({"ready": "finish", "start": "inspect"})
    q = pd.DataFrame({"finish": [1, 0], "inspect": [0, 2], "quit": [0, 1]}, ["ready", "start"])
    assert mean(rlcli.evaluate(actions, env="inspect")) == 3
    assert mean(rlcli.evaluate(q, env="inspect")) == 3
    for policy in (q, pd.DataFrame({"state": actions.index, "action": actions.array})):
        assert rlcli.solve(env="inspect", policy=policy, gamma=0.5).start_value == 1.5
