"""Estimates from a log: that their intervals hold the truth, and their verdicts can be believed."""

import numpy as np
import pandas
import pytest
from generated_logs import Task
from hypothesis import given
from hypothesis import strategies as st

import rlcli
from rlcli.offline import methods
from rlcli.offline.assessment import Evaluator, Fitting
from rlcli.offline.reading import read_dataset

THREE_EPISODES = """episode,state,action,reward,done,propensity
1,a,x,1,0,0.5
1,b,x,4,1,0.25
2,a,x,5,1,0.8
3,a,y,0,0,0.5
3,b,y,2,1,0.75
"""
MIXED = "state,action,probability\na,x,0.8\na,y,0.2\nb,*,1\n"


def holds(estimate, truth):
    return estimate["ci95"][0] <= truth <= estimate["ci95"][1]


def means(summary):
    return {name: each["mean"] for name, each in summary["estimates"].items()}


def on_log(policy, log, **settings):
    return rlcli.evaluate(policy, log=log, **settings).summary


def as_csv(log):
    rows = zip(*(column.tolist() for column in log.values()), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [log, *rows])


def test_each_estimator_matches_a_hand_calculation(cli, write):
    """At γ 0.5, b is worth 3. So x in a leads to 2.5 and 5, and y to 1.5."""
    command = "evaluate", write("p.csv", MIXED), "--log", write("log.csv", THREE_EPISODES)
    found = cli(*command, "--gamma", 0.5, "--json").json
    x = (2.5 + 5) / 2
    model = 0.8 * x + 0.2 * 1.5
    weights = np.array([0.8 / 0.5 * 0.5 / 0.25, 0.8 / 0.8, 0.2 / 0.5 * 0.5 / 0.75])
    assert means(found) == pytest.approx(
        {
            "model_based": model,
            "importance_sampling": weights @ [3, 5, 1] / weights.sum(),
            "doubly_robust": model + (1.6 * (2.5 - x) + 1 * (5 - x)) / 3,
        }
    )
    assert found["effective_episodes"] == pytest.approx(weights.sum() ** 2 / (weights @ weights))
    assert found["logged"]["mean"] == pytest.approx(3)
    assert (found["uncovered"], found["improves"]) == (0, None)
    assert "The log cannot tell" in cli(*command).said
    assert found["value"]["ci95"] == [0, 5]  # Five rows leave room for all that the rewards allow.

    counted = cli(*command, "--gamma", 0.5, "--column", "propensity=", "--json").json
    assert means(counted)["importance_sampling"] == pytest.approx((1.2 * 3 + 1.2 * 5 + 0.6) / 3)
    assert "they are estimated" in cli(*command, "--column", "propensity=").said


# The task, its episodes, and their most steps.
LOGS = {
    "thick": ({"states": 4}, 1500, 1000),
    "middling": ({"states": 10}, 300, 1000),
    "thin": ({"states": 30, "gamma": 1}, 100, 1000),
    "cut short": ({"states": 8, "ending": 0, "gamma": 0.9}, 400, 4),
    "one trajectory": ({"states": 5, "ending": 0, "gamma": 0.9}, 1, 400),
}


def trials(kind, count, equal_actions=False):
    """Tasks, each with an evaluator of its log, and a way to put a table in the log's numbering."""
    shape, episodes, most_steps = LOGS[kind]
    for seed in range(count):
        rng = np.random.default_rng(seed)
        task = Task.random(rng, **shape)
        task = task.with_equal_actions() if equal_actions else task
        log = task.log(rng, episodes, most_steps)
        if seed % 2:
            del log["propensity"]
        dataset = read_dataset(log)
        cells = np.ix_(*(list(map(int, each)) for each in (dataset.names.states, range(3))))
        yield task, Evaluator(dataset, task.gamma), cells


def held_out(evaluator):
    return evaluator.held_out(Fitting(methods.model, evaluator.gamma))


def is_within(interval, truth):
    return interval.low <= truth <= interval.high


@pytest.mark.parametrize("kind", LOGS)
def test_intervals_hold_the_true_values(kind):
    rng, held, widths = np.random.default_rng(0), [], []
    for task, evaluator, cells in trials(kind, 60):
        # One row past the states stands for the ending.
        given, fitted = np.eye(3)[rng.integers(3, size=len(task.pay) + 1)], np.zeros((99, 3))
        empirical = methods.EmpiricalModel.of(evaluator.dataset, task.gamma)
        fitted[cells] = methods.model(empirical).policy.chances[0]
        fitted[~fitted.any(axis=1)] = 1 / 3
        value, logged = task.value(given[:-1]), task.value(task.behaviour)
        found = evaluator.assess(given[cells])
        held.append(
            [
                *map(is_within, found.leading, (value, logged, value - logged)),
                is_within(found.by("model_based").value, value),
                is_within(found.by("doubly_robust").value, value),
                not np.isfinite(found.by("importance_sampling").value.mean)
                or is_within(found.by("importance_sampling").value, value),
                is_within(held_out(evaluator).leading.value, task.value(fitted[: len(task.pay)])),
            ]
        )
        widths.append((found.leading.value.high - found.leading.value.low) / value)
    assert (np.mean(held, axis=0) >= 0.9).all(), np.mean(held, axis=0)
    assert kind != "thick" or np.median(widths) < 0.25  # A wide interval holds anything.


@pytest.mark.parametrize("kind", ["thick", "middling", "thin"])
def test_where_all_actions_are_equal_an_improvement_is_seldom_claimed(kind):
    claims = [
        (held_out(evaluator).improves, evaluator.assess(np.eye(3)[cells[0][:, 0] % 3]).improves)
        for _, evaluator, cells in trials(kind, 30, equal_actions=True)
    ]
    assert (np.mean(np.equal(claims, True), axis=0) <= 0.07).all()


def test_the_interval_is_for_the_saved_policy_though_half_the_rows_choose_a_worse_one():
    rng, states, rows = np.random.default_rng(0), 3000, 120_000
    pay = rng.normal(0, 0.3, (states, 2))
    state, action = rng.integers(states, size=rows), rng.integers(2, size=rows)
    log = {"s": state, "a": action, "r": rng.normal(pay[state, action]), "done": state >= 0}
    fit = rlcli.fit(log)
    truth, values = (fit.policies[0] * pay).sum(axis=1).mean(), fit.summary["values"]["policy"]
    assert values["estimated"] < truth < values["ci95"][1] < values["in_sample"]


def test_a_clear_improvement_is_shown_by_a_large_log():
    assert np.mean([held_out(each).improves is True for _, each, _ in trials("thick", 30)]) >= 0.9


def test_the_doubly_robust_estimate_survives_wrong_propensities():
    rng = np.random.default_rng(0)
    task, policy = Task.random(rng, 3, ending=0.5), np.full((4, 3), 1 / 3)
    log = task.log(rng, 20_000)
    log["propensity"] = np.where(task.pay[log["s"], log["a"]] > 0.5, 0.25, 0.6)
    found, truth = means(on_log(policy, log, gamma=task.gamma)), task.value(policy[:3])
    assert found["doubly_robust"] == pytest.approx(truth, abs=0.03)
    assert found["importance_sampling"] > truth + 0.2


@pytest.mark.parametrize(("logged", "is_odd"), [(0.25, False), (1, True), (0.05, True)])
def test_propensities_that_cannot_be_true_are_pointed_out(logged, is_odd):
    action = np.random.default_rng(0).integers(4, size=400)
    log = {"state": action * 0, "action": action, "reward": action, "done": action >= 0}
    notes = on_log("random", log | {"propensity": np.full(400, logged)})["notes"]
    assert ("odd_propensities" in [note["kind"] for note in notes]) == is_odd


def test_the_doubly_robust_estimate_survives_a_wrong_model(write):
    """The first action decides the last reward, and the state between them does not show it."""
    first = np.random.default_rng(0).choice(["treat", "wait"], 1000)
    rows = [
        f"door,{action},0,ward,0\nward,rest,{int(action == 'treat')},home,1" for action in first
    ]
    log = write("log.csv", "\n".join(["s,a,r,sp,done", *rows]))
    found = on_log(write("p.csv", "state,action\ndoor,treat\nward,rest"), log, gamma=1)
    assert (found["estimator"], found["improves"]) == ("doubly_robust", True)
    assert found["value"]["mean"] == pytest.approx(1)
    assert means(found)["model_based"] == pytest.approx(np.mean(first == "treat"))
    assert [note["kind"] for note in found["notes"]].count("disagreement") == 1


def test_propensities_undo_what_the_state_does_not_show(write):
    """The sick are treated more often, and the state does not show who is sick."""
    rng = np.random.default_rng(0)
    sick = rng.random(20_000) < 0.5
    chance = np.where(sick, 0.9, 0.1)
    treated = rng.random(len(sick)) < chance
    log = {
        "state": ["ward"] * len(sick),
        "action": np.where(treated, "treat", "wait"),
        "reward": 1.0 * (rng.random(len(sick)) < 0.7 - 0.6 * sick + 0.2 * treated),
        "done": np.ones(len(sick), bool),
        "propensity": np.where(treated, chance, 1 - chance),
    }
    found = on_log(write("p.csv", "state,action\nward,treat"), log)
    assert (found["estimator"], found["improves"]) == ("doubly_robust", True)
    assert holds(found["value"], 0.6)
    assert found["value"]["mean"] == pytest.approx(0.6, abs=0.03)
    assert holds(found["estimates"]["model_based"], 0.6)
    assert holds(found["logged"], 0.5)
    assert rlcli.fit(log).summary["policy"] == {"ward": "treat"}
    assert rlcli.fit(log, columns={"propensity": None}).summary["policy"] == {"ward": "wait"}


def test_the_interval_of_a_replay_reaches_the_policy_that_it_saved():
    """At α 1 the last row decides, and only the half that holds it is misled."""
    log = {"s": [0] * 401, "a": [0, 1] * 200 + [1], "r": [1, 0] * 200 + [2], "done": [1] * 401}
    found = rlcli.fit(log, method="replay", alpha=1).summary
    assert found["policy"] == {"0": "1"}
    assert found["values"]["policy"]["ci95"][0] <= 2 / 201


def test_a_pessimist_charges_each_half_as_it_does_the_whole_log():
    """The rare action leads by 1.2 of its charge, which half the rows would raise by √2."""
    lead = 1.2 * 2 * (1 / 10 - 1 / 100)
    rare = np.arange(10_100) < 100
    reward = np.where(rare, 0.5 + lead, np.arange(10_100) % 2)
    log = {"s": rare * 0, "a": rare * 1, "r": reward, "done": rare | ~rare}
    found = rlcli.fit(log, method="pessimistic").summary
    assert found["values"]["policy"]["estimated"] == pytest.approx(0.5 + lead)


def test_a_verdict_that_rests_on_the_order_of_the_rows_says_so(cli, write):
    log = write("log.csv", "s,a,r,done\n" + "a,go,0,0\nb,x,1,1\na,go,0,0\nb,y,0,1\n" * 100)
    assert "in order of time, the log shows that the policy is better" in cli("fit", log).said


def test_luck_does_not_pass_for_skill_in_fit_or_when_its_log_scores_it_again(cli, write):
    rng = np.random.default_rng(0)
    task = Task.random(rng, 60, actions=8, gamma=1).with_equal_actions()
    log, truth = write("log.csv", as_csv(task.log(rng, 800))), task.value(task.behaviour)
    said = cli("fit", log, "--gamma", 1, "--out", "run").said
    assert "The log cannot tell whether the policy is better than the logged behaviour" in said
    fit = rlcli.load_run("run").summary
    values = fit["values"]["policy"]
    assert values["held_out"] and fit["improves"] is None
    assert values["in_sample"] > truth + 0.3
    assert values["estimated"] == pytest.approx(truth, abs=0.1)
    for policy in ("run", *rlcli.export("run", "policy")):
        again = on_log(policy, log, gamma=1)
        assert again["held_out"]
        assert again["value"]["mean"] == values["estimated"]
    assert not on_log("run", task.log(rng, 800))["held_out"]


def test_a_verdict_says_better_or_worse(cli, write):
    rows = ["s,a,0,1", "s,a,1,1", "s,b,3,1", "s,b,4,1"] * 100
    log = write("log.csv", "\n".join(["state,action,reward,done", *rows]))
    said = cli("fit", log, "--out", "run").said
    assert (
        "The log shows that the policy is better than the logged behaviour: the gain is 1." in said
    )
    assert "is better than the logged behaviour" in rlcli.load_run("run")._repr_html_()
    worse = write("p.csv", "state,action\ns,a")
    assert "the policy is worse than" in cli("evaluate", worse, "--log", log).said
    assert on_log(worse, log)["improves"] is False
    random = rlcli.evaluate("random", log=log)
    assert random.summary["value"]["mean"] == pytest.approx(2)
    assert "cannot tell" in random._repr_html_()
    assert random.plot().axes[0].get_yticklabels()[0].get_text() == "doubly robust"


def test_a_log_too_small_to_split_concludes_nothing(cli, configs):
    found = cli("fit", configs / "logs/lucky.csv", "--json").json
    values = {"estimated": 9, "ci95": None, "in_sample": 9, "held_out": False}
    assert (found["values"]["policy"], found["improves"]) == (values, None)
    assert "nothing can be concluded" in cli("fit", configs / "logs/lucky.csv").said


def test_at_gamma_1_a_rare_free_circle_leaves_a_value(write):
    rows = ["s,a,r,sp,done", *["a,go,1,end,1"] * 199, "a,go,0,pit,0", "pit,wait,0,pit,0"]
    values = rlcli.fit(write("log.csv", "\n".join(rows)), gamma=1).summary["values"]
    assert values["policy"]["in_sample"] == pytest.approx(0.995)
    assert values["policy"]["estimated"] == pytest.approx(0.995, abs=0.006)
    assert values["logged"]["estimated"] == pytest.approx(0.995, abs=0.006)


def test_steps_that_the_log_lacks_are_counted_and_widen_the_interval(cli, write):
    rows = [f"{n},{step}" for n in range(100) for step in ("a,go,0,0", f"b,go,{n % 2},1")]
    log = write("log.csv", "\n".join(["episode,s,a,r,done", *rows]))
    policy = write("p.csv", "state,action\na,go\nb,jump\nelsewhere,go")
    found = on_log(policy, log, gamma=1)
    assert (found["uncovered"], found["value"]["ci95"]) == (pytest.approx(0.5), [0, 1])
    said = cli("evaluate", policy, "--log", log).said
    assert "cannot tell" in said and "takes 'jump', which the log never does" in said
    assert (
        "no action in 1 state (b)"
        in cli("evaluate", write("p.csv", "s,a\na,go"), "--log", log).said
    )


def test_a_run_meets_a_log_by_names_or_by_numbers(write):
    run = rlcli.train(env={"map": "S..G"}, gamma=0.5, seeds=2, episodes=100)
    log = write("log.csv", "s,a,r,sp,done\n0,3,0,0,0\n0,1,0,1,0\n1,1,0,2,0\n2,1,8,3,1")
    found = on_log(run, log)
    assert (found["value"]["mean"], found["settings"]) == (pytest.approx(2), {"gamma": 0.5})
    assert on_log("optimal", log, env={"map": "S..G"}, gamma=0.5)["value"] == found["value"]
    assert on_log([1, 1, 1, 0], log, gamma=0.5)["value"] == found["value"]


@pytest.mark.parametrize(
    ("policy", "options", "words"),
    [
        ("state,action\nq,x", "--log log.csv", "shares no state with log.csv. It has q, and"),
        ("state,action\na,0", "--log log.csv", "shares no action"),
        ("1,2\n3,4", "--log log.csv", "Write the policy with the columns state and action"),
        (MIXED, "--log log.csv --max-steps 5", "max_steps plays no part"),
        (MIXED, "--log log.csv --reset-seeds 1", "play no part"),
        (MIXED, "--column state=a", "Name it with --log"),
    ],
)
def test_what_cannot_be_scored_from_a_log_is_refused(write, refused, policy, options, words):
    write("log.csv", THREE_EPISODES)
    assert words in refused("evaluate", write("p.csv", policy), *options.split())


STATES = st.integers(0, 3)
ROWS = st.tuples(STATES, st.integers(0, 1), st.sampled_from([-1e9, -1, 0, 0.5]), STATES)


@pytest.mark.filterwarnings("error")
@given(
    st.lists(st.tuples(ROWS, st.integers(0, 5), st.integers(1, 12)), min_size=3, max_size=12),
    st.sampled_from([0, 0.9, 1]),
)
def test_any_log_gives_ordered_intervals_or_none(rows, gamma):
    cells = [(*row, ends == 1) for row, ends, times in rows for _ in range(times)]
    log = dict(zip(["s", "a", "r", "sp", "done"], zip(*cells, strict=True), strict=True))
    evaluator = Evaluator(read_dataset(log), gamma)
    uniform = np.full(evaluator.dataset.counts.shape, 1 / evaluator.dataset.counts.shape[1])
    for found in [
        evaluator.assess(uniform),
        *map(held_out, [evaluator] * evaluator.is_large_enough),
    ]:
        assert 0 <= found.uncovered <= 1 + 1e-9
        for mean, low, high in found.leading:
            assert not (low > mean or mean > high)


def test_a_policy_in_a_frame_is_not_taken_for_a_q_table():
    log = {"state": [0, 0, 1, 1], "action": [0, 1, 0, 1], "reward": [0, 8, 2, 4], "done": [1] * 4}
    policy = pandas.DataFrame({"state": [1, 0], "action": [1, 0]})
    assert rlcli.evaluate(policy, log=log).summary["value"]["mean"] == pytest.approx(2)
    policy = pandas.DataFrame({"action": [1, 1], "state": [0, 1]})
    assert rlcli.evaluate(policy, log=log).summary["value"]["mean"] == pytest.approx(6)
    with pytest.raises(rlcli.InputError, match="has no environment"):
        rlcli.evaluate(rlcli.fit(log))


def test_a_weight_that_soars_and_then_drops_counts_against_the_effective_episodes(write):
    rows = ["s,a,r,sp,done,propensity", *["a,go,1,end,1,1"] * 200]
    log = write("log.csv", "\n".join([*rows, "b,go,0,a,0,0.001", "a,stop,0,end,1,0.5"]))
    found = on_log(write("p.csv", "state,action\n*,go"), log)
    assert found["effective_episodes"] == pytest.approx(1200**2 / (200 + 1000**2))
    assert found["estimator"] == "model_based"


def test_where_a_policy_is_silent_the_log_stands_in_for_every_estimate(write):
    log = write("log.csv", "s,a,r,done\n" + "a,go,1,1\nb,go,5,1\n" * 20)
    found = means(on_log(write("p.csv", "state,action\na,go"), log))
    assert list(found.values()) == pytest.approx([3, 3, 3])


def test_propensities_that_only_drift_leave_every_row_its_say():
    """ε decays, and nothing is hidden. Weights of 1 / ε would let a few late rows decide."""
    rng = np.random.default_rng(0)
    chance = np.geomspace(0.5, 0.001, 2000)
    rare = rng.random(len(chance)) < chance
    log = {
        "state": ["shop"] * len(chance),
        "action": np.where(rare, "rare", "usual"),
        "reward": rng.normal(rare, 3),
        "done": np.ones(len(chance), bool),
        "propensity": np.where(rare, chance, 1 - chance),
    }
    fit = rlcli.fit(log).summary
    assert fit["values"]["policy"]["in_sample"] == pytest.approx(log["reward"][rare].mean())


def test_a_state_with_a_slower_pace_is_not_taken_for_missing_rows():
    """The well are seen after a week and the ill after two. Each visit to the well pays 1."""
    rng, rows = np.random.default_rng(0), []
    for patient in range(200):
        day = np.datetime64("2025-01-06") + int(rng.integers(50))
        for visit, state in enumerate(["well", "well", "well", "ill", "well"]):
            day += 14 if state == "ill" else 7
            rows.append((patient, str(day), state, "wait", float(state == "well"), visit == 4))
    names = "episode", "step", "state", "action", "reward", "done"
    log = {name: [row[place] for row in rows] for place, name in enumerate(names)}
    fit = rlcli.fit(log, gamma=1).summary
    assert fit["coverage"]["gaps"] == 0
    assert fit["values"]["policy"]["in_sample"] == pytest.approx(4)
