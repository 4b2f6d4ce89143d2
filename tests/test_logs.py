"""Reading logs: the forms that people save them in, and what is refused."""

import gzip
import warnings
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path
from tempfile import mkdtemp

import gymnasium
import numpy as np
import pandas
import pyarrow as pa
import pyarrow.parquet
import pytest
from file_forms import rewritten
from hypothesis import given
from hypothesis import strategies as st

import rlcli

HEADER = "state,action,reward,next_state,terminated\n"
PLAIN = HEADER + "café,go,-1.5,hall,false\nhall,go,4,out,true\ncafé,stay,0.25,out,true\n"
PLAIN_Q = {"café": {"go": -1.5 + 0.5 * 4, "stay": 0.25}, "hall": {"go": 4}}


def fitted(path, **options):
    return rlcli.fit(path, gamma=0.5, **options).summary


def with_notes(*notes):
    lines = PLAIN.splitlines()
    return "".join(f"{line},{note}\n" for line, note in zip(lines, ["note", *notes], strict=True))


FORMS = {
    "plain": PLAIN,
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "a BOM and Windows line ends": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "padded cells": PLAIN.replace(",", " , "),
    "a title": "Shift 4, by state\n\n,,,,\n" + PLAIN,
    "empty rows": PLAIN.replace("false\n", "false\n\n,,,,\n   \n ,\n") + "\n\n",
    "no last line end": PLAIN.rstrip(),
    "capitals": PLAIN.replace(HEADER, "State,ACTION,Reward,NextState,Done\n"),
    "short names": PLAIN.replace(HEADER, "s,a,r,sp,terminal\n"),
    "yes and 0": PLAIN.replace("true", "Yes").replace("false", "0"),
    "a note over two lines": with_notes('"one,\ntwo"', "", '5" nail'),
    "an extra column called r": with_notes(7, 8, 9).replace("note", "r"),
    "quotes after spaces": "".join(
        ", ".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in PLAIN.splitlines()
    ),
    "a line break in a heading": with_notes(1, 2, 3).replace("note", '"night\nnote"'),
    "a line break in our heading": PLAIN.replace("next_state", '"next\nstate"'),
    "a very long note": with_notes("x" * 3_000_000, "", ""),
    "no next state after an ending": PLAIN.replace("out", ""),
    "a typeset minus": PLAIN.replace("-", "−"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_log_reads_the_same_however_it_was_saved(form, write):
    summary = fitted(write("log.csv", FORMS[form]))
    assert summary["q"] == PLAIN_Q
    assert summary["coverage"]["transitions"] == 3


def test_a_log_may_be_gzipped(write):
    assert fitted(write("log.csv.gz", gzip.compress(PLAIN.encode())))["q"] == PLAIN_Q


def write_parquet(**changes):
    columns = {
        "State": [10, 20],
        "action": pa.array(["go", "go"]).dictionary_encode(),
        "reward": pa.array([1, 4], pa.float32()),
        "next_state": [20, 30],
        "done": [False, True],
    }
    pyarrow.parquet.write_table(pa.table(columns | changes), "log.parquet")
    return "log.parquet"


def test_a_log_may_be_parquet():
    assert fitted(write_parquet())["q"] == {"10": {"go": 1 + 0.5 * 4}, "20": {"go": 4}}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"reward": [1.0, None]}, "row 2, column 'reward': the cell is empty"),
        ({"reward": [1.0, float("nan")]}, "row 2, column 'reward': 'nan' is not a finite"),
        ({"next_state": [None, 3]}, "row 1, column 'next_state': the cell is empty"),
        ({"next_state": [20, float("nan")]}, "row 2, column 'next_state': it is NaN"),
        ({"next_state": [20, 1e17]}, "too large for a float to hold exactly"),
        ({"State": [[1], [2]]}, "column 'State': each cell must hold one label"),
    ],
)
def test_a_bad_parquet_cell_is_refused_with_its_row(changes, words, refused):
    assert words in refused("fit", write_parquet(**changes))


FAULTS = [
    (PLAIN.replace("reward", "score"), "line 1: there is no column 'reward'"),
    (PLAIN.replace("terminated", "State"), "'state' and 'State' both mean state"),
    (PLAIN.replace(",4,", ",,"), "line 3, column 'reward': the cell is empty"),
    (PLAIN.replace(",stay,", ", ,"), "line 4, column 'action': the cell is empty"),
    (PLAIN.replace(",4,", ",four,"), "line 3, column 'reward': 'four' is not a number"),
    (PLAIN.replace(",4,", ",inf,"), "line 3, column 'reward': 'inf' is not a finite"),
    (PLAIN.replace(",4,", ",1e308,"), "line 3, column 'reward': '1e308' is too large"),
    (PLAIN.replace("false", "Maybe"), "line 2, column 'terminated': 'Maybe' is not true or"),
    ("Title\n\n" + PLAIN.replace("hall,go,4", "\n,,,,\nhall,go,x"), "line 7, column 'reward'"),
    (with_notes('"one\ntwo"', "", "").replace(",4,", ",x,"), "line 4, column 'reward'"),
    (PLAIN.replace(",4,", ","), "line 3: the header has 5 cells, and this row has 4"),
    (PLAIN.replace("0.25", "0,25"), "line 4: the header has 5 cells, and this row has 6"),
    (HEADER + 'a,go,"1,234",b,1\n', "'1,234' may mark decimals or thousands"),
    (with_notes('"oops', "", ""), "line 2: a quote"),
    (with_notes('"oops', "", '"again'), "line 2: a quote"),
    (HEADER + "1,go,0,2.0,0\n2,go,1,3.0,1\n", "line 2, column 'next_state': '2.0' is written '2'"),
    (HEADER + "1,go,0,NA,0\n1,go,1,2,1\n", "line 2, column 'next_state': 'NA' marks a missing"),
    ("episode,s,a,r\n1,a,go,1\nNULL,a,go,1", "line 3, column 'episode': 'NULL' marks a missing"),
    ("s,a,r\na,go,1\na,NULL,1", "line 3, column 'a': 'NULL' marks a missing"),
    ("s,a,r\nlow,go,1\n#N/A,go,1\nNA,go,1", "rename it. The column has 1 more like it"),
    ("s,a,spent\na,go,1", "If less is better, give --column cost=HEADING"),
    ("s,a,r,propensity\na,go,1,0.5\na,go,1,0", "line 3, column 'propensity': '0' is not the"),
    ("s,a,r,propensity\na,go,1,50", "line 2, column 'propensity': '50' is not the"),
    ("episode,step,s,a,r\n1,2,a,go,1\n1,1,a,go,1\n1,2,b,go,1", "line 4, column 'step': line 2 has"),
    ("step,s,a,r\n1,a,go,1\n0,a,go,1\n1,b,go,1", "--column episode=HEADING"),
    ("episode,step,s,a,r\n1,2024-01-02,a,go,1\n1,3/1/24,a,go,1", "line 3, column 'step': write"),
    ("t,s,a,r\n31.01.2024,a,go,1\n01.02.2024,a,go,1", "line 2, column 't': write times"),
    ("t,s,a,r\n2024-01-30 CET,a,go,1\n2024-01-31 CET,a,go,1", "line 2, column 't': write"),
    ("t,s,a,r\n31 Jan 2024,a,go,1", "line 2, column 't': write times"),
    ("s,a,r\n" + "".join(f"37.{n},go,1\n" for n in range(30)), "column 's': 30 rows are in 30"),
    ("who,did,got\na,go,1", "has who, did, got. Say which heading holds each with --column state="),
    (HEADER, "has a header but no rows"),
    (HEADER + ",,,,\n", "has a header but no rows"),
    ("\n", "is empty"),
    (PLAIN.encode("latin-1"), "not UTF-8"),
    (PLAIN.encode("utf-16"), "not UTF-8"),
]


@pytest.mark.parametrize(("content", "words"), FAULTS, ids=[words for _, words in FAULTS])
def test_a_bad_log_is_refused_with_the_place_and_the_cause(content, words, write, refused):
    assert words in refused("fit", write("log.csv", content))


def test_what_is_not_a_log_is_refused(write, refused):
    assert "No such file" in refused("fit", "nowhere.csv")
    assert "Save its sheet" in refused("fit", write("log.xlsx", b"PK"))
    assert "cannot read" in refused("fit", write("log.parquet", PLAIN))
    assert "cannot read" in refused("fit", write("log.csv.gz", gzip.compress(PLAIN.encode())[:-12]))
    assert "not a Minari data set" in refused("fit", write("folder/log.csv", PLAIN).parent)


def test_labels_come_back_as_written(write):
    log = write("log.csv", HEADER + '007,N/A,1,7,0\n7,null,1,"(1, 2)",0\n"(1, 2)",1e3,1,end,1\n')
    assert fitted(log)["policy"] == {"007": "N/A", "7": "null", "(1, 2)": "1e3"}


@pytest.mark.parametrize("other", ["GO", "go.", "\uff47\uff4f"])
def test_labels_that_look_alike_stay_apart_and_get_a_note(other, cli, write):
    log = write("log.csv", PLAIN.replace("hall,go", f"hall,{other}"))
    assert f"'go' and '{other}' look alike, but count as two" in cli("fit", log).said


def test_sparse_ids_make_a_table_of_the_states_seen(write):
    run = rlcli.fit(write("log.csv", HEADER + "300000,1,0,1,0\n1,9,2,150000,1\n"), gamma=0.5)
    assert run.q_tables.shape == (1, 3, 2)
    assert run.summary["q"] == {"1": {"9": 2}, "300000": {"1": 1}}


def test_interleaved_episodes_each_start_once(write):
    rows = "x,a,go,1,b,0\ny,a,go,1,b,0\nx,b,go,4,end,1\ny,b,go,4,end,1\n"
    summary = fitted(write("log.csv", "episode," + HEADER + rows))
    assert summary["coverage"]["episodes"] == 2
    assert summary["values"]["policy"]["estimated"] == pytest.approx(1 + 0.5 * 4)


def start_value(log, **options):
    return rlcli.fit(log, gamma=1, **options).summary["values"]["policy"]["estimated"]


def notes(log, **options):
    return {note["kind"]: note["message"] for note in fitted(log, **options)["notes"]}


def test_whole_numbers_are_one_state_as_integers_and_as_floats():
    big = 10_000_000_000
    log = write_parquet(State=[big + 1, big + 2], next_state=[big + 2.0, None])
    assert fitted(log)["q"] == {str(big + 1): {"go": 3}, str(big + 2): {"go": 4}}


def test_a_folder_of_parquet_parts_is_read_in_the_order_of_their_numbers(write):
    write("parts/_SUCCESS", "")
    for number, state, reward in [(2, "a", 1), (10, "b", 4.5)]:
        part = {"state": [state], "action": ["go"], "reward": [reward], "done": [state == "b"]}
        pyarrow.parquet.write_table(pa.table(part), f"parts/part-{number}.parquet")
    assert start_value("parts") == 5.5


def test_unused_columns_are_named_and_is_truncated_is_not_one(cli, write):
    log = write("log.csv", "s,a,r,sp,done,is_truncated,ward,\ns,stay,1,s,1,1,east,7\n")
    outcome = cli("fit", log, "--gamma", 0.5, "--json")
    assert "2 columns are not used: ward, number 8." in outcome.said
    assert outcome.json["coverage"]["unused_columns"] == ["ward", "number 8"]
    assert outcome.json["q"]["s"]["stay"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("late", "early"),
    [(2, 1), (10, 9), ("2024-01-10", "2024-01-09"), ("2024-01-01 09:00Z", "2024-01-01 10:00+02")],
)
def test_a_step_or_a_time_orders_the_rows(write, late, early):
    rows = f"1,{late},b,go,1,end,1\n1,{early},a,go,-10,b,0\n"
    assert start_value(write("log.csv", "episode,step," + HEADER + rows)) == -9


def test_a_label_that_is_used_again_after_an_ending_is_a_new_episode(write):
    rows = "1,a,go,1,end,1\n2,b,go,100,end,1\n1,b,go,100,end,1\n"
    log = write("log.csv", "episode," + HEADER + rows)
    assert start_value(log) == pytest.approx(67)
    assert "in 1 row" in notes(log)["restarts"]


def test_where_the_order_of_the_rows_decides_the_starts_a_note_says_so(write):
    rows = ["a,go,-10,b,0\n", "b,go,1,end,1\n"]
    assert "starts_unknown" not in notes(write("log.csv", HEADER + "".join(rows)))
    assert "starts_unknown" in notes(write("log.csv", HEADER + "".join(rows[::-1])))
    labelled = "episode," + HEADER + "".join("1," + row for row in rows[::-1])
    assert "starts_unknown" in notes(write("log.csv", labelled))


def test_next_states_are_not_taken_from_rows_that_seem_out_of_order(write):
    log = write("log.csv", "episode,day,s,a,r,done\n1,2,b,go,1,1\n1,1,a,go,-10,0\n")
    with pytest.raises(rlcli.InputError, match=r"line 3.* out of order"):
        fitted(log)
    assert start_value(log, columns={"step": "day"}) == -9
    assert "wrong" not in notes(log, columns={"step": ""})["next_from_rows"]
    assert "--column episode=" in notes(log, columns={"episode": ""})["next_from_rows"]
    unended = notes(write("log.csv", "episode,s,a,r\n1,b,go,1\n1,a,go,-10\n"))
    assert "wrong unless the rows stand in order of time" in unended["next_from_rows"]


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y-%m-%d 08:00:00.000 UTC", None])
def test_a_weekend_or_the_end_of_a_month_is_no_gap(form):
    days = [date(2024, 1, 22) + timedelta(n) for n in range(19) if n % 7 < 6]
    steps = [day.strftime(form) for day in days] if form else days
    log = {"step": steps, "state": list(range(17)), "action": ["go"] * 17, "reward": [1] * 17}
    assert start_value(log | {"done": [0] * 16 + [1]}) == 17


WARD = """patient,day,severity,elderly,treatment,outcome
p1,2,1,yes,rest,10
p2,1,10,no,drug,-2
p1,1,2,yes,drug,-1
p2,2,1,yes,rest,10
"""
WARD_COLUMNS = {
    "episode": "patient",
    "step": "day",
    "state": "severity,elderly",
    "action": "treatment",
    "reward": "outcome",
}
WARD_Q = {"(2, yes)": {"drug": 4}, "(10, no)": {"drug": 3}, "(1, yes)": {"rest": 10}}


def test_a_database_export_is_read_through_a_mapping_of_its_columns(cli, write):
    options = [f"--column={name}={heading}" for name, heading in WARD_COLUMNS.items()]
    outcome = cli("fit", write("ward.csv", WARD), *options, "--gamma", 0.5, "--out", "run")
    assert "unless that is marked 'truncated': 2 rows" in outcome.said
    run = rlcli.load_run("run")
    assert run.summary["q"] == WARD_Q
    severity, elderly = run.names.states.variables
    assert (severity.name, list(severity.values), elderly.name) == (
        "severity",
        [1, 2, 10],
        "elderly",
    )


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("state=severty", "'severty', and the header has no columns of that name"),
        ("stat=severity", "Did you mean 'state'?"),
        ("state", "write NAME=HEADING"),
        ("reward=day,outcome", "reward is one column"),
    ],
)
def test_a_bad_mapping_is_refused(write, refused, option, words):
    assert words in refused("fit", write("ward.csv", WARD), "--column", option)


def test_a_log_may_be_a_data_frame(write):
    frame = pandas.read_csv(write("ward.csv", WARD)).set_index("patient")
    frame["day"] = pandas.to_datetime(frame["day"], unit="D")
    assert fitted(frame, columns=WARD_COLUMNS)["q"] == WARD_Q
    mixed = {"s": [1, 2], "a": [(0, 1)] * 2, "r": [1, 4], "sp": [2, "end"]}
    assert fitted(pandas.DataFrame(mixed))["q"] == {"1": {"(0, 1)": 3}, "2": {"(0, 1)": 4}}


@pytest.mark.parametrize("log", [[], None, 7, {}, {"state": 1}])
def test_what_is_neither_a_path_nor_a_table_is_refused(log):
    with pytest.raises(rlcli.InputError, match="DataFrame"):
        rlcli.fit(log)


def test_a_row_with_no_next_state_is_counted_and_does_not_pass_for_an_ending(write):
    """Two of four tries end, so a try is worth 1 / (1/2). Without the cut row it would be 1.5."""
    log = write("log.csv", "episode,s,a,r,done\n1,a,go,1,0\n1,a,go,1,1\n2,a,go,1,1\n3,a,go,1,0\n")
    assert start_value(log) == pytest.approx(2)
    assert "no next state and no ending, in 1 row" in notes(log)["without_next_state"]


def random_log(rng):
    rows = []
    for episode in range(rng.choice([3, 25])):
        states = rng.choice(["a", "b", "c"], rng.integers(2, 6)).tolist()
        for step, (state, after) in enumerate(pairwise(states)):
            action, reward = str(rng.choice(["go", "no"])), rng.integers(-3, 3) * 625.5
            rows.append((episode, step, state, action, reward, after, step == len(states) - 2))
    return rows


def test_a_log_gives_one_result_in_any_order_of_rows_and_columns_and_any_locale(write):
    rng, header = np.random.default_rng(0), ["episode", "step", *HEADER.strip().split(",")]
    for _ in range(12):
        rows = random_log(rng)
        plain = "\n".join(",".join(map(str, row)) for row in [header, *rows])
        method = str(rng.choice(["model", "replay"]))
        expected = fitted(write("log.csv", plain), method=method)
        found = fitted(write("log.csv", rewritten(header, rows, rng)), method=method)
        for key in ("policy", "q", "values", "coverage"):
            assert found[key] == expected[key]


def stacked(observations):
    """As Minari keeps them: an array for each part of a tuple or a dictionary."""
    if isinstance(observations[0], dict):
        return {key: np.array([each[key] for each in observations]) for key in observations[0]}
    if isinstance(observations[0], tuple):
        return tuple(np.array(observations).T)
    return np.array(observations)


def collect_with_minari(env_id, episodes, monkeypatch, **options):
    """Random play, written by Minari itself. Gives the folder and the steps that Gymnasium took."""
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("minari").absolute()))
    env, buffers, steps = gymnasium.make(env_id, **options), [], []
    env.action_space.seed(0)
    for episode in range(episodes):
        seen, rows, over = [env.reset(seed=episode)[0]], [], False
        while not over:
            action = env.action_space.sample()
            after, reward, terminated, truncated, _ = env.step(action)
            steps.append((seen[-1], int(action), reward))
            seen.append(after)
            rows.append((action, reward, terminated, truncated))
            over = terminated or truncated
        columns = zip(*rows, strict=True)
        parts = zip(("actions", "rewards", "terminations", "truncations"), columns, strict=True)
        arrays = {name: np.array(column) for name, column in parts}
        buffers.append(EpisodeBuffer(observations=stacked(seen), **arrays))
    with warnings.catch_warnings(action="ignore"):  # It asks for an author and a description.
        minari.create_dataset_from_buffers("random-v0", buffers, env)
    return "minari/random-v0", steps


def test_a_minari_data_set_is_read_without_joining_its_episodes(monkeypatch):
    lake = {"desc": ["SF", "HG"], "is_slippery": False}
    folder, steps = collect_with_minari("FrozenLake-v1", 25, monkeypatch, **lake)
    summary = fitted(folder, env={"name": "FrozenLake-v1", **lake})
    assert summary["coverage"]["transitions"] == len(steps)
    assert summary["coverage"]["episodes"] == 25
    assert summary["policy"] == {"0": "2", "1": "1"}  # right, then down
    values = summary["values"]["policy"]
    assert [values["estimated"], values["true"]] == pytest.approx([0.5, 0.5])


def test_minari_tuples_are_named_as_a_live_environment_names_them(monkeypatch, cli):
    folder, steps = collect_with_minari("Blackjack-v1", 10, monkeypatch)
    run = rlcli.fit(folder, method="clone")
    assert set(run.summary["policy"]) == {str(state) for state, _, _ in steps}
    assert cli("evaluate", run.path, "--env", "blackjack").status == 0


class Cell(gymnasium.Env):
    """One step from row 0, column 1. The keys are not in the order of the alphabet."""

    observation_space = gymnasium.spaces.Dict(
        row=gymnasium.spaces.Discrete(2), col=gymnasium.spaces.Discrete(2)
    )
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return {"row": 0, "col": 1}, {}

    def step(self, action):
        return {"row": 1, "col": 1}, float(action), True, False, {}


def test_minari_dictionaries_keep_the_order_of_their_space(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Cell-v0", f"{__name__}:Cell")
    folder, _ = collect_with_minari(spec, 6, monkeypatch)
    assert fitted(folder)["policy"] == {"(0, 1)": "1"}


def test_a_minari_data_set_of_continuous_observations_is_refused(monkeypatch, refused):
    folder, _ = collect_with_minari("CartPole-v1", 1, monkeypatch)
    assert "observations are not discrete" in refused("fit", folder)


DAMAGE = st.sampled_from([*'",;\n\r\t \0=', "", "nan", "1e999", "-", "true", "é", "state", "1,5"])


@given(st.lists(st.tuples(st.integers(0, len(PLAIN)), st.integers(0, 6), DAMAGE), max_size=3))
def test_a_damaged_log_gives_a_result_or_a_message(edits):
    text = PLAIN
    for start, length, patch in edits:
        text = text[:start] + patch + text[start + length :]
    log = Path(mkdtemp(dir="."), "log.csv")
    log.write_bytes(text.encode())
    try:
        assert fitted(log, out=log.parent / "run")["policy"]
    except rlcli.InputError as error:
        assert str(log) in str(error)


def test_among_codes_na_is_a_label(write):
    log = write("log.csv", "s,a,r,done\nNA,go,1,1\nEU,stay,1,1")
    assert fitted(log)["policy"] == {"NA": "go", "EU": "stay"}


def test_costs_are_minimised_and_beside_rewards_they_are_not_used(write):
    log = write("log.csv", "s,a,cost,done\na,dear,5,1\na,cheap,2,1")
    assert fitted(log)["q"] == {"a": {"dear": -5, "cheap": -2}}
    both = fitted(write("log.csv", "s,a,r,cost,done\na,go,1,5,1"))
    assert (both["q"], both["coverage"]["unused_columns"]) == ({"a": {"go": 1}}, ["cost"])


@pytest.mark.parametrize("form", ["{y}-{m:02}", "{m:02}.{y}", "{m}/{y}", "{y}-{m:02}-01"])
def test_months_are_put_in_order_and_a_missing_one_is_not_bridged(write, form):
    months = [form.format(y=2025 + n // 12, m=n % 12 + 1) for n in range(9, 15)]
    rows = [f"{who},{month},s{n},go,1" for who in "abcd" for n, month in enumerate(months)]
    del rows[2]
    found = fitted(write("log.csv", "\n".join(["episode,step,s,a,r", *reversed(rows)])))
    assert found["q"]["s0"]["go"] == pytest.approx(2 - 0.5**5)
    assert found["coverage"]["gaps"] == 1


def test_a_log_whose_endings_were_dropped_says_that_it_never_ends(write):
    notes = fitted(write("log.csv", HEADER + "a,go,1,a,0"))["notes"]
    assert any("No row is marked as an ending" in note["message"] for note in notes)


def test_a_fit_scores_a_log_by_the_columns_that_it_was_given(write):
    own = write("own.csv", PLAIN.replace("state,action", "place,move"))
    fit = rlcli.fit(own, columns={"state": "place", "action": "move"})
    for log in (own, write("usual.csv", PLAIN)):
        assert rlcli.evaluate(fit, log=log).summary["transitions"] == 3


def test_the_bins_of_pandas_are_labels():
    import pandas as pd

    bins = pd.cut(pd.Series([1, 20]), [0, 15, 30])
    log = pd.DataFrame({"s": bins, "a": ["go", "stay"], "r": 1, "done": 1})
    fit = rlcli.fit(log)
    assert fit.summary["policy"] == {"(0, 15]": "go", "(15, 30]": "stay"}
    assert "state[0]" not in fit.to_frame()


@pytest.mark.parametrize("written", [str, lambda day: date(2026, 1, 1) + timedelta(day)])
def test_a_missing_week_is_seen_though_each_episode_has_its_own_weekday(write, written):
    rows = [f"{who},{written(7 * n + who)},s{n},go,1" for who in range(4) for n in range(6)]
    del rows[2]
    log = write("log.csv", "\n".join(["episode,step,s,a,r", *rows]))
    assert fitted(log)["coverage"]["gaps"] == 1
