"""Many processes at once, and awkward surroundings."""

import gc
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from filelock import FileLock
from long_runs import contents, started

import rlcli
from rlcli.compute import processes
from rlcli.compute.processes import start_child
from rlcli.store.folders import new_folder
from rlcli.store.run import load_array

SETTINGS = {"env": "cliff", "episodes": 30, "seeds": 3}
OPTIONS = [word for key, value in SETTINGS.items() for word in (f"--{key}", value)]


def test_on_a_first_run_a_child_solves_the_model_while_the_loop_compiles(monkeypatch):
    children = []

    def start_and_keep(*arguments, **options):
        children.append(start_child(*arguments, **options))
        return children[-1]

    monkeypatch.setattr("rlcli.compute.first_run.start_child", start_and_keep)
    for is_new, workers in ((False, 2), (True, 1), (True, 2)):
        monkeypatch.setattr("rlcli.jit.cache.is_new", lambda is_new=is_new: is_new)
        rlcli.train(**SETTINGS | {"workers": workers})
    assert [child.returncode for child in children] == [0]


def test_threads_open_arrays_while_garbage_is_collected():
    def let_others_run(phase, info):
        time.sleep(0.0001)

    def read(depth):  # The fault shows only between threads with stacks of unlike depths.
        return read(depth - 1) if depth else len(load_array(Path("scores.npy")).dtype.names)

    np.save("scores.npy", np.zeros(1, [(f"metric {n}", float) for n in range(20)]))
    usual = gc.get_threshold()
    gc.set_threshold(20, 10**9)
    gc.callbacks.append(let_others_run)
    try:
        with ThreadPoolExecutor(2) as threads:
            assert list(threads.map(read, range(10))) == [20] * 10
    finally:
        gc.callbacks.remove(let_others_run)
        gc.set_threshold(*usual)


def test_runs_begun_in_the_same_second_get_folders_of_their_own(monkeypatch):
    monkeypatch.setattr("time.strftime", lambda _: "noon")
    names = [rlcli.train(**SETTINGS).path.name for _ in range(3)]
    assert names == ["cliff-qlearning-noon", "cliff-qlearning-noon-2", "cliff-qlearning-noon-3"]


def test_a_home_that_cannot_be_written_to_only_costs_compiling(process, write):
    home = str(write("home", "Not even root can make a folder in a file.").absolute())
    outcome = process(
        "solve", "--env", "cliff", "--gamma", 1, "--json",
        HOME=home, XDG_CACHE_HOME=home, RLCLI_CACHE_DIR="",
    )  # fmt: skip
    assert outcome.json["start_value"] == -13


@pytest.mark.parametrize("extra", [[], ["--json"]], ids=["table", "json"])
def test_a_closed_pipe_is_no_failure(extra):
    reader, writer = os.pipe()
    os.close(reader)
    with started("train", *OPTIONS, "--out", "run", *extra, stdout=writer) as process:
        os.close(writer)
        status, said = process.finish()
    assert status == 0
    assert "pipe" not in said.lower()
    assert len(rlcli.load_run("run").seeds) == 3


def test_a_warning_into_a_closed_pipe_does_not_end_the_work():
    reader, writer = os.pipe()
    os.close(reader)
    warns = ("--set", "sweep.alpha=[0.1]", "--out", "run")
    with started("train", *OPTIONS, *warns, stdout=writer, stderr=subprocess.STDOUT) as process:
        os.close(writer)
        assert process.finish()[0] == 0
    assert len(rlcli.load_run("run").seeds) == 3


def test_on_windows_a_hint_has_double_quotes_and_only_where_they_are_needed(cli, monkeypatch):
    monkeypatch.setattr("rlcli.wording.sys", SimpleNamespace(platform="win32"))
    assert r"rlcli show-path a\b" in cli("train", *OPTIONS, "--out", r"a\b").said
    assert 'rlcli show-path "my run"' in cli("train", *OPTIONS, "--out", "my run").said


def test_on_windows_a_child_gets_a_process_group_and_no_session(monkeypatch):
    windows = SimpleNamespace(platform="win32", executable="python", path=[])
    launcher = SimpleNamespace(
        Popen=lambda _, **given: given, CREATE_NEW_PROCESS_GROUP=512, PIPE=-1
    )
    monkeypatch.setattr(processes, "sys", windows)
    monkeypatch.setattr(processes, "subprocess", launcher)
    options = processes.start_child("module")
    assert options["creationflags"] == 512
    assert "start_new_session" not in options


def test_a_failed_start_removes_its_lock_only_once_it_is_released(monkeypatch):
    def unlink_as_windows_does(path, **options):
        with FileLock(path, timeout=0):  # Its Timeout is an OSError.
            unlink(path, **options)

    unlink = Path.unlink
    monkeypatch.setattr(Path, "unlink", unlink_as_windows_does)
    with pytest.raises(ZeroDivisionError), new_folder(Path("run")):
        raise ZeroDivisionError
    assert not Path("run").exists()


def test_pyyaml_without_libyaml_reads_and_writes_configs(write):
    write("short.yaml", json.dumps(SETTINGS))
    script = (
        "import sys; sys.modules['yaml._yaml'] = None\n"
        "import rlcli, yaml; assert not yaml.__with_libyaml__\n"
        "rlcli.train('short.yaml', out='plain')"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    rlcli.train("short.yaml", out="usual")
    assert contents("plain") == contents("usual")


def test_paths_with_spaces_and_chinese_characters_work_and_are_quoted(cli, write):
    write("我的 实验/地 图.txt", "S.G")
    config = write("我的 实验/配 置.yaml", "{env: 地 图.txt, episodes: 50, seeds: 2}")
    out = "结果 [1]/it's 第一次"

    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stop:
        rlcli.train(config, out=out, progress=press_ctrl_c)
    _, *arguments = shlex.split(stop.value.__notes__[0].splitlines()[-1])

    assert arguments == ["train", "--resume", out]
    assert cli(*arguments).status == 0
    assert cli("show-path", out, "--json").json["actions"] == ["right", "right"]
