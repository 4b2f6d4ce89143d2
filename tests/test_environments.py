import json
import shutil
from collections import Counter
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import rlcli
from rlcli.envs.registry import BUILT_IN, built_in, gymnasium_twin, load_problem
from rlcli.mdp.names import Names

TABLES = [
    ("FrozenLake-v1", {}),
    ("FrozenLake-v1", {"is_slippery": False}),
    ("FrozenLake-v1", {"success_rate": 0.6, "reward_schedule": (5, -3, -1)}),
    ("FrozenLake-v1", {"desc": ["SFH", "FFS", "HFG"]}),
    ("FrozenLake8x8-v1", {}),
    ("CliffWalking-v1", {}),
    ("CliffWalkingSlippery-v1", {}),
    ("Taxi-v4", {}),
    ("Taxi-v4", {"is_rainy": True}),
]


def chances(mdp, state, action):
    """Of each (next state, reward, terminated)."""
    pair = state * mdp.n_actions + action
    found = Counter()
    for n in range(mdp.first[pair], mdp.first[pair + 1]):
        found[mdp.next_state[n], mdp.reward[n], mdp.terminated[n]] += mdp.probability[n]
    return found


def assert_drawn_from(mdp, steps):
    """Each outcome of (state, action, next state, reward, terminated) comes up as it should."""
    seen, tries = Counter(steps), Counter(step[:2] for step in steps)
    for pair, count in tries.items():
        for outcome, chance in chances(mdp, *pair).items():
            spread = np.sqrt(count * chance * max(1 - chance, 0))
            assert abs(seen.pop(pair + outcome, 0) - count * chance) <= 5 * spread + 1
    assert not seen


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_keeps_the_contract(name):
    mdp = load_problem(name, {}).mdp
    for part in ("States", "Actions", "Rewards", "Ends", "Source"):
        assert f"{part}: " in built_in(name).__doc__
    assert mdp.total(mdp.probability)[mdp.legal] == pytest.approx(1)
    assert (mdp.probability > 0).all()
    assert np.isfinite(mdp.reward).all()
    assert mdp.start[mdp.acting].sum() == pytest.approx(1)
    assert mdp.acting[mdp.next_state[~mdp.terminated]].all()
    assert mdp.terminated[mdp.success].all()
    assert len({str(state) for state in mdp.names.states}) == mdp.n_states
    assert load_problem(name, {}).mdp.fingerprint == mdp.fingerprint

    assert np.isfinite(rlcli.solve(env=name).start_value)
    brief = {"episodes": 3, "seeds": 2, "alpha": 0.1, "epsilon": 0.1}
    run = rlcli.train(env=name, algorithm="qlearning", **brief)
    assert (np.isfinite(run.q_tables[:, : mdp.n_states]) == mdp.allowed).all()
    best = run.summary["baselines"]["optimal"]["greedy_return"]
    assert run.summary["metrics"]["greedy_return"]["max"] <= best + 1e-6


@pytest.mark.parametrize(("name", "options"), TABLES)
def test_a_gymnasium_id_has_gymnasiums_own_table_and_steps(name, options):
    problem, env = load_problem(name, options), gymnasium.make(name, **options)
    mdp, inner = problem.mdp, env.unwrapped
    assert problem.limit == env.spec.max_episode_steps
    assert mdp.start == pytest.approx(inner.initial_state_distrib)
    for state, action in np.argwhere(mdp.legal).tolist():
        theirs = Counter()
        for chance, *outcome in inner.P[state][action]:
            theirs[tuple(outcome)] += chance
        assert chances(mdp, state, action) == pytest.approx(+theirs)

    steps = []
    state, _ = env.reset(seed=0)
    for action in np.random.default_rng(0).integers(mdp.n_actions, size=4000).tolist():
        after, reward, terminated, truncated, _ = env.step(action)
        steps.append((state, action, after, reward, terminated))
        state = env.reset()[0] if terminated or truncated else after
    assert_drawn_from(mdp, steps)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalkingSlippery-v1", "forest"])
def test_the_engine_draws_its_steps_from_the_model(name):
    mdp = load_problem(name, {}).mdp
    state, action = mdp.names.state, mdp.names.action
    traced = rlcli.trace(env=name, steps=10_000, updates=10_000, alpha=0.1, epsilon=1).updates
    steps = [
        (
            state(u["state"]),
            action(u["action"]),
            state(u["next_state"]),
            u["reward"],
            u["terminated"],
        )
        for u in traced
    ]
    assert len(steps) == 10_000
    assert_drawn_from(mdp, steps)


def test_taxis_mask_is_used_only_when_asked_for():
    taxi = gymnasium.make("Taxi-v4").unwrapped
    masks = np.array([taxi.action_mask(state) for state in range(500)], bool)
    assert (load_problem("Taxi-v4", {}, action_mask=True).mdp.legal == masks).all()
    assert load_problem("Taxi-v4", {}).mdp.legal.all()


def test_a_random_lake_is_the_same_each_time_and_is_saved_with_the_run():
    lake = {"name": "FrozenLake-v1", "map_name": None}
    first, second = (rlcli.train(env=lake, episodes=50, seeds=2, initial_q=1) for _ in range(2))
    assert (first.q_tables == second.q_tables).all()
    assert "desc" in (first.path / "config.yaml").read_text()
    maps = [
        load_problem("frozenlake", {"map_name": None, "map_seed": n}).names.grid for n in (0, 1)
    ]
    assert maps[0] != maps[1]


def test_a_random_lake_of_a_given_size_is_gymnasiums_and_trains_again_from_its_folder(refused):
    options = {"size": 5, "frozen": 0.9, "map_seed": 3}
    rows = generate_random_map(5, 0.9, seed=3)
    assert gymnasium_twin("frozenlake", options) == ("FrozenLake-v1", {"desc": rows})
    run = rlcli.train(env={"name": "frozenlake"} | options, episodes=5, seeds=1)
    again = rlcli.solve(run.path / "config.yaml").mdp.names.grid.rows
    assert [row.replace(".", "F") for row in again] == rows
    assert "not both" in refused("solve", run.path, "--set", "env.size=6")


@pytest.mark.parametrize(
    ("name", "label", "variables"),
    [
        ("blackjack", "(13, 2, 1)", {"total": 13, "dealer": 2, "usable_ace": 1}),
        ("car-rental", "(3, 20)", {"first_site": 3, "second_site": 20}),
        ("gambler", 51, {"capital": 51}),
        ("taxi", 328, {"row": 3, "column": 1, "passenger": "at yellow", "destination": "red"}),
        ("access-control", "(4, 8)", {"free_servers": 4, "pay": 8}),
    ],
)
def test_states_have_named_variables_that_can_be_saved(name, label, variables):
    names = Names.from_plain(json.loads(json.dumps(load_problem(name, {}).names.plain())))
    for labels in (names.rows, names.states):
        number = labels.get(label)
        found = {each.name: each.values[each.places[number]] for each in labels.variables}
        assert found.items() >= variables.items()
        assert {len(each.places) for each in labels.variables} == {len(labels)}


@pytest.fixture
def problems(configs):
    shutil.copytree(configs / "problems", "mine")
    Path("mine/lake.yaml").write_text("env: {name: frozenlake, map: lake.txt}")
    Path("mine/lake.txt").write_text("SF\nHG")
    np.savez("mine/coin.npz", P=np.full((3, 2, 2), 0.5), R=[[0, 1, 2], [2, 1, 0]])


@pytest.mark.parametrize(
    "stated",
    [
        "--env mine/maze.txt",
        "mine/four-by-three.yaml",
        "mine/lake.yaml",
        "--env mine/commute.yaml",
        "--env mine/machine.csv",
        "--env mine/coin.npz",
        "mine/corridor.yaml",
    ],
)
def test_every_form_works_in_every_command_and_outlives_its_file(cli, problems, stated, in_process):
    def run(line):
        return cli(*line.split(), "--json").json

    small = f"{stated} --episodes 20 --seeds 1 --alpha 0.5 --epsilon 0.2"
    trained = run(f"train {small} --out first")
    assert len(run(f"trace {stated} --alpha 0.5 --epsilon 0.2")["updates"]) == 10
    assert len(run(f"sweep {small} --set sweep.initial_q=[0,1]")["cells"]) == 2
    if trained["exact"]:
        assert np.isfinite(run(f"solve {stated}")["start_value"])

    shutil.rmtree("mine")
    assert run("show-path first")["steps"] >= 1
    assert run("evaluate first")["exact"] == trained["exact"]
    for form in ("csv", "policy", "episodes", "log"):
        assert cli("export", "first", "--as", form, "--out", f"{form}.csv").status == 0
    run("train first/config.yaml --out second")
    assert (np.load("first/q_tables.npy") == np.load("second/q_tables.npy")).all()
    compared = run("compare first second")
    assert {each["mean"] for each in compared["differences"]} == {0}
