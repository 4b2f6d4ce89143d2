"""Reading logs: the forms that people save them in, and what is refused."""

import gzip
import warnings
from pathlib import Path
from tempfile import mkdtemp

import gymnasium
import pyarrow as pa
import pyarrow.parquet
import pytest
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
        ({"State": [[1], [2]]}, "column 'state': each cell must hold one label"),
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
    log = write("log.csv", HEADER + '007,NA,1,7,0\n7,null,1,"(1, 2)",0\n"(1, 2)",1e3,1,end,1\n')
    assert fitted(log)["policy"] == {"007": "NA", "7": "null", "(1, 2)": "1e3"}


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


def collect_with_minari(env_id, episodes, monkeypatch, **options):
    """Random play, written by Minari itself. Gives the folder and the steps that Gymnasium took."""
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("minari").absolute()))
    env, steps = minari.DataCollector(gymnasium.make(env_id, **options)), []
    env.action_space.seed(0)
    for episode in range(episodes):
        (state, _), over = env.reset(seed=episode), False
        while not over:
            action = env.action_space.sample()
            after, reward, terminated, truncated, _ = env.step(action)
            steps.append((state, int(action), reward))
            state, over = after, terminated or truncated
    with warnings.catch_warnings(action="ignore"):  # It asks for an author and a description.
        env.create_dataset("random-v0")
    env.close()
    return "minari/random-v0", steps


def test_a_minari_data_set_is_read_without_joining_its_episodes(monkeypatch):
    lake = {"desc": ["SF", "HG"], "is_slippery": False}
    folder, steps = collect_with_minari("FrozenLake-v1", 25, monkeypatch, **lake)
    summary = fitted(folder, env={"name": "FrozenLake-v1", **lake})
    assert summary["coverage"]["transitions"] == len(steps)
    assert summary["coverage"]["episodes"] == 25
    assert summary["policy"] == {"0": "2", "1": "1"}  # right, then down
    assert summary["values"]["policy"] == pytest.approx({"estimated": 0.5, "true": 0.5})


def test_minari_tuples_are_named_as_a_live_environment_names_them(monkeypatch, cli):
    folder, steps = collect_with_minari("Blackjack-v1", 10, monkeypatch)
    run = rlcli.fit(folder, method="clone")
    assert set(run.summary["policy"]) == {str(state) for state, _, _ in steps}
    assert cli("evaluate", run.path, "--env", "blackjack").status == 0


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
