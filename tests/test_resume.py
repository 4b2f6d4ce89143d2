"""Ctrl-C, kill -9, a full disk and failing seeds lose nothing, and --resume finishes the job."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from long_runs import (
    PLUG_IN,
    contents,
    corridor_config,
    has_ended,
    seeds_done,
    started,
    stuck_process,
    wait_until,
)

import rlcli

SMALL = ("--env", "cliff", "--seeds", 3, "--workers", 2)
# The goal is walled off, so this is a million episodes of a million steps.
ENDLESS = "{env: {map: 'S.#G'}, episodes: 1e6, max_steps: 1e6, seeds: 1, alpha: 0.5, epsilon: 0.1}"
HARD_TO_STOP = """
import hashlib, pathlib, threading, time

class Slow:
    def __del__(self):
        time.sleep(999)

def disguise():
    try:
        time.sleep(999)
    except KeyboardInterrupt:
        raise ImportError("could not load") from None

threading.Timer(0.1, pathlib.Path("ready").touch).start()
"""


def stopped_early(out, **settings):
    """Leave a run with some of its seeds done."""

    def press_ctrl_c(done, _):
        if done >= 1:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("rlcli.compute.pools.LocalPool.steps_a_batch", 1)
        rlcli.train(env="cliff", seeds=8, workers=1, out=out, progress=press_ctrl_c, **settings)


def assert_stopped_cleanly(process, run):
    status, said = process.finish()
    assert status == 130, said
    assert said.endswith(
        f"Stopped.\nFinished seeds are kept. Go on with:\n  rlcli train --resume {run}\n"
    )
    assert "Traceback" not in said


@pytest.mark.parametrize(
    ("stride", "command"),
    [
        (2, ("train", *SMALL, "--episodes", 30)),
        (2, ("train", *SMALL, "--set", "steps=900")),
        (5, ("compare", "qlearning", "sarsa", *SMALL, "--episodes", 30)),
        (7, ("sweep", *SMALL, "--episodes", 30, "--set", "sweep.alpha=[0.1, 0.5]")),
    ],
    ids=["episodes", "steps", "compare", "sweep"],
)
def test_a_command_killed_at_any_write_resumes_to_the_same_bytes(cli, stride, command):
    assert cli(*command, "--out", "whole").status == 0
    killer = [sys.executable, Path(__file__).with_name("killed_runs.py"), stride, *command]
    subprocess.run(list(map(str, killer)), check=True, capture_output=True)

    resumed = 0
    for folder in Path().glob("killed-*"):
        shown = cli("show-path", folder)
        if not (folder / "run.json").exists():
            assert shown.status == 2
            assert not list(folder.rglob("q_tables.npy")), "results that nothing can reach"
            continue
        if shown.status:
            assert f"is unfinished. Finish it with: rlcli {command[0]} --resume" in shown.said
            assert cli(command[0], "--resume", folder).status == 0
            resumed += 1
        assert contents(folder) == contents("whole"), folder
    assert resumed >= 8


def test_ctrl_c_stops_a_seed_that_would_run_for_hours(write):
    config = write("endless.yaml", ENDLESS)
    rlcli.train(config, episodes=1, max_steps=1)  # compiles
    with started("train", config, "--out", "run") as process:
        wait_until(lambda: Path("run/run.json").exists())
        watched = psutil.Process(process.pid)
        before = watched.cpu_times().user
        wait_until(lambda: watched.cpu_times().user > before + 0.5)
        process.press_ctrl_c()
        assert_stopped_cleanly(process, "run")


def test_ctrl_c_stops_the_compiler(write):
    cold = os.environ | {"RLCLI_CACHE_DIR": "cold"}
    with started("train", write("endless.yaml", ENDLESS), env=cold) as process:
        assert "Compiling" in process.stderr.readline()
        process.press_ctrl_c()
        status, said = process.finish()
    assert status == 130
    assert "Stopped." in said
    assert "Traceback" not in said


@pytest.mark.parametrize(
    "busy",
    [
        "hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)",
        "Slow(); [time.sleep(0.01) for _ in range(99999)]",
        "disguise()",
    ],
    ids=["in native code", "in a destructor", "turned into another error"],
)
def test_ctrl_c_is_heeded_where_python_would_miss_it(write, busy):
    write("stuck.py", HARD_TO_STOP + busy)
    with started("solve", "--env", "./stuck.py:Env") as process:
        wait_until(Path("ready").exists)
        process.press_ctrl_c()
        status, said = process.finish()
    assert (status, said.splitlines()[-1]) == (130, "Stopped.")


@pytest.mark.parametrize("how", ["ctrl-c", "kill -9"])
def test_a_live_run_leaves_no_process_behind_and_resumes(cli, refused, how):
    config = corridor_config("hang", seed=2)
    with started("train", config, "--workers", 1, "--out", "run") as process:
        wait_until(lambda: stuck_process() and seeds_done("run") == 2)
        assert "another process is writing to run" in refused("train", "--resume", "run")
        children = process.children()
        if how == "ctrl-c":
            process.press_ctrl_c()
            assert_stopped_cleanly(process, "run")
        else:
            process.kill()
            assert "Warning" not in process.finish()[1]
    assert children
    wait_until(lambda: all(map(has_ended, children)))

    Path("switch").unlink()
    assert rlcli.load_run("run", unfinished=True).seeds.tolist() == [0, 1]
    assert cli("train", "--resume", "run", "--workers", 1).status == 0
    rlcli.train(config, out="whole", workers=1)
    assert contents("run") == contents("whole")


@pytest.mark.parametrize(
    ("trouble", "message"),
    [("raise", "ValueError: the motor stalled"), ("die", "the process that ran seed 1 died")],
)
def test_a_live_seed_that_fails_is_named_and_the_others_are_kept(cli, trouble, message):
    outcome = cli("train", corridor_config(trouble, seed=1), "--workers", 1, "--out", "run")

    assert outcome.status == 1
    assert message in outcome.said
    assert "seed 1" in outcome.said
    assert "rlcli.load_run('run', unfinished=True)" in outcome.said
    kept = rlcli.load_run("run", unfinished=True)
    assert kept.seeds.tolist() == [0, 2, 3]
    assert kept.returns.shape == (3, 10)
    assert (kept.returns < 0).all()


@pytest.mark.parametrize("budget", ["episodes=900", "steps=15000"])
def test_a_run_that_fills_the_disk_resumes_to_the_same_bytes(cli, budget):
    command = ("train", *SMALL, "--set", budget)
    assert cli(*command, "--out", "whole").status == 0

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    with started(*command, "--out", "run", preexec_fn=small_disk) as process:
        status, said = process.finish()
    assert status == 1
    assert "writing to run failed: File too large" in said
    assert "rlcli train --resume run" in said
    assert cli("train", "--resume", "run").status == 0
    assert contents("run") == contents("whole")


def test_a_changed_plug_in_is_refused_and_a_deleted_one_is_not_missed(
    cli, refused, write, uncompiled
):
    source = PLUG_IN.format(target="step.reward")
    write("mine.py", source)
    stopped_early("run", steps=50, algorithm="./mine.py:Mine")
    whole = rlcli.train(env="cliff", seeds=8, steps=50, algorithm="./mine.py:Mine")

    write("mine.py", PLUG_IN.format(target="2 * step.reward"))
    assert "mine.py has changed since this run began" in refused("train", "--resume", "run")
    Path("mine.py").unlink()
    assert cli("train", "--resume", "run").status == 0
    assert contents("run") == contents(whole.path)


@pytest.mark.parametrize(
    "settings", [{"episodes": 20}, {"steps": 500}, {"episodes": 20, "algorithm": "td"}], ids=str
)
def test_resume_names_any_lost_file_that_holds_finished_work(refused, settings):
    stopped_early("stopped", **settings)
    for file in Path("stopped").iterdir():
        if file.name in ("config.yaml", ".lock"):
            continue
        for harm in (os.remove, lambda path: os.truncate(path, 5)):
            shutil.rmtree("run", ignore_errors=True)
            shutil.copytree("stopped", "run")
            harm(Path("run", file.name))
            assert f"run/{file.name} is missing or damaged" in refused("train", "--resume", "run")


@pytest.mark.parametrize("budget", [{"episodes": 20}, {"steps": 500}], ids=str)
def test_the_finished_seeds_of_a_stopped_run_can_be_read(cli, budget):
    stopped_early("runs/stopped", **budget)
    kept = rlcli.load_run("runs/stopped", unfinished=True)
    alone = rlcli.train(env="cliff", seeds=kept.seeds.tolist(), out="alone", **budget)

    assert 0 < len(kept.seeds) < 8
    np.testing.assert_array_equal(kept.q_tables, alone.q_tables)
    np.testing.assert_array_equal(kept.returns, alone.returns)
    assert "unfinished" in cli("list", "runs").stdout
    with pytest.raises(rlcli.InputError, match="is unfinished"):
        rlcli.load_run("runs/stopped")


def test_a_run_kept_inside_another_run_resumes_by_itself():
    rlcli.train(env="cliff", episodes=5, seeds=1, out="outer")
    stopped_early("outer/inner", episodes=5)
    assert len(rlcli.resume("outer/inner").seeds) == 8


def test_resuming_a_finished_run_changes_nothing(cli, refused):
    rlcli.train(env="cliff", episodes=5, seeds=2, out="run")
    before = contents("run")
    assert "already finished" in cli("train", "--resume", "run").said
    assert contents("run") == before
    assert "takes no config" in refused("train", "--resume", "run", "--seeds", 9)


@pytest.mark.parametrize("edit", ["none", "alpha", "delete"])
def test_resuming_says_that_it_ignores_an_edit_to_the_config(cli, monkeypatch, edit):
    def interrupt(*_):
        raise KeyboardInterrupt

    settings = {"alpha": 0.5, "shaping": {"potential": {3: 1e-5}}, "starts": {"train": [0, 36]}}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("rlcli.running.runs.train", interrupt)
        rlcli.train(env="cliff", episodes=5, seeds=2, out="run", **settings)
    config = Path("run/config.yaml")
    if edit == "alpha":
        config.write_text(config.read_text().replace("alpha: 0.5", "alpha: 0.3"))
    elif edit == "delete":
        config.unlink()
    outcome = cli("train", "--resume", "run")
    assert outcome.status == 0 and config.exists()
    assert ("has been edited" in outcome.said) == (edit == "alpha")
