"""A run folder that is damaged, or from a newer rlcli, is refused by name."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import rlcli

MAKERS = {
    "train": lambda **settings: rlcli.train(**settings),
    "compare": lambda **settings: rlcli.compare("qlearning", "sarsa", **settings),
    "sweep": lambda **settings: rlcli.sweep(sweep={"alpha": [0.1, 0.5]}, **settings),
}
HARMS = {
    "deleted": os.remove,
    "emptied": lambda file: os.truncate(file, 0),
    "halved": lambda file: os.truncate(file, file.stat().st_size // 2),
}


def make(kind="train", env="cliff"):
    return MAKERS[kind](env=env, episodes=10, seeds=2, out="runs/it").path


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("kind", MAKERS)
def test_every_lost_or_truncated_file_is_named(cli, kind, harm):
    run = make(kind)
    for file in [each for each in run.rglob("[!.]*") if each.is_file()]:
        whole = file.read_bytes()
        HARMS[harm](file)
        outcome = cli("show-path", run)
        assert str(file) in outcome.said
        assert outcome.status == (0 if file.name in ("config.yaml", "seeds.csv") else 2)
        file.write_bytes(whole)


@pytest.mark.parametrize("name", ["run.json", "summary.json"])
def test_a_json_file_without_one_of_its_keys_is_named(refused, name):
    file = make() / name
    whole = json.loads(file.read_text())
    for lost in whole:
        file.write_text(json.dumps({key: value for key, value in whole.items() if key != lost}))
        assert f"{file} is missing or damaged" in refused("show-path", "runs/it")


@pytest.mark.parametrize("content", ["[]", "null", '{"format": "1"}', '{"format": 0}', "[" * 9999])
def test_a_manifest_of_other_json_is_named(refused, content):
    (make() / "run.json").write_text(content)
    assert "runs/it/run.json is missing or damaged" in refused("show-path", "runs/it")


def test_a_manifest_with_a_changed_setting_is_not_believed(refused):
    file = make() / "run.json"
    file.write_text(file.read_text().replace('"episodes": 10', '"episodes": 11'))
    assert "run.json is missing or damaged" in refused("show-path", "runs/it")


def test_an_array_overwritten_with_zeros_is_named(refused):
    file = make() / "paths.npy"
    file.write_bytes(bytes(file.stat().st_size))
    assert "paths.npy is missing or damaged" in refused("show-path", "runs/it")


@pytest.mark.parametrize("name", ["run.json", "summary.json"])
def test_a_newer_format_is_told_from_damage(refused, name):
    file = make() / name
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 3}))
    for command in (["show-path"], ["evaluate"], ["train", "--resume"]):
        assert "has format 3, from a newer rlcli" in refused(*command, "runs/it")


def test_a_group_with_a_damaged_member_is_listed_as_damaged(cli):
    (make("compare") / "2-sarsa" / "q_tables.npy").unlink()
    assert "damaged" in cli("list", "runs").stdout


def test_a_truncated_copy_of_a_map_is_never_taken_for_the_map(cli, refused, write):
    write("room.txt", "S.G\n...\n")
    copy = make(env="room.txt") / "inputs" / "env" / "room.txt"
    os.truncate(copy, 4)  # still a valid map

    assert cli("show-path", "runs/it").status == 0
    assert f"{copy} is missing or damaged" in refused("compare", "runs/it", "sarsa")


def test_a_moved_run_opens_and_trains_again_without_its_original_files(write):
    write("room.txt", "S..\n.#G\n")
    shutil.move(make(env="room.txt"), "moved")
    Path("room.txt").unlink()

    assert rlcli.load_run("moved").summary["path"] == "moved"
    rlcli.train("moved/config.yaml", out="again")
    assert Path("again/q_tables.npy").read_bytes() == Path("moved/q_tables.npy").read_bytes()


def test_a_folder_that_holds_anything_is_never_written_to(refused, write):
    write("mine/notes.txt", "keep")
    assert "already holds files" in refused("train", "--env", "cliff", "--out", "mine")
    assert "is a file" in refused("train", "--env", "cliff", "--out", "mine/notes.txt/run")
    assert Path("mine/notes.txt").read_text() == "keep"


def test_a_record_counts_only_data_that_is_on_the_disk(monkeypatch):
    """A power cut keeps what each file held when it was last synced, and may lose the rest."""
    on_disk, records, real_fsync = {}, [], os.fsync

    def fsync(descriptor):
        real_fsync(descriptor)
        number = os.fstat(descriptor).st_ino
        for file in Path("run").glob("*"):
            if file.is_file() and file.stat().st_ino == number:
                before, content = on_disk.get(number), file.read_bytes()
                on_disk[number] = content
                if file.name == ".progress.part" and any(content) and content != before:
                    records.append(is_safe("*.npy"))
                elif b'"files": {' in content:
                    records.append(is_safe("[!.r]*"))

    def is_safe(pattern):
        files = filter(Path.is_file, Path("run").glob(pattern))
        return all(on_disk.get(file.stat().st_ino) == file.read_bytes() for file in files)

    def interrupt(done, total):
        if Path("run/scores.npy").exists():
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr("rlcli.compute.scheduler._SECONDS_BETWEEN_COMMITS", float("inf"))
    in_turn = {"initial_q": np.zeros((2, 48, 4)), "workers": 1}  # Each seed is then a batch.
    with pytest.raises(KeyboardInterrupt):
        rlcli.train(env="cliff", episodes=5, seeds=40, out="run", progress=interrupt, **in_turn)
    assert records == [True]
    rlcli.resume("run")
    assert len(records) > 1 and all(records)
