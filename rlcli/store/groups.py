"""Folders of runs (a comparison, a sweep, several fits), and opening any result folder."""

import os
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.errors import InputError, logger
from rlcli.scoring.metrics.metric import Metric
from rlcli.shown import Shown
from rlcli.store import folders
from rlcli.store.manifest import FORMAT, Kind, Manifest, Swept
from rlcli.store.run import Run, load_array
from rlcli.store.summaries import GroupSummary, RunSummary

_MOST_BYTES_READ = 16_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Group(Shown):
    path: Path
    manifest: Manifest
    summary: GroupSummary  # what --json prints

    def __repr__(self) -> str:
        return f"<Group {self.path}: {self.title}, {len(self.manifest['members']):,} runs>"

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def kind(self) -> Kind:
        return self.manifest["kind"]

    @property
    def title(self) -> str:
        return self.manifest["title"]

    @property
    def seeds_each(self) -> int:
        """How many seeds its largest run has."""
        return self.manifest["seeds"]

    @property
    def swept(self) -> Swept:
        """For each of its runs, the values of the swept keys. Only a sweep has any."""
        return self.manifest.get("cells") or [{} for _ in self.manifest["members"]]

    @cached_property
    def runs(self) -> list[Run]:
        """The runs compared, the fits, or a sweep's cells."""
        runs = [open_run(self.path / name) for name in self.manifest["members"]]
        if self.kind != "compare":
            return runs
        return [self._as_compared(*each) for each in zip(runs, self.summary["runs"], strict=True)]

    @cached_property
    def featured(self) -> list[Run]:
        """The runs that stand for the group: a sweep's winners on fresh seeds, otherwise all."""
        if self.kind != "sweep":
            return self.runs
        return [open_run(self.path / name) for name in self.manifest["winners"]]

    @cached_property
    def finalists(self) -> list[Run]:
        """Of a sweep over algorithms: the runs behind `by_algorithm`, under their names there."""
        entries = self.summary.get("by_algorithm", [])
        runs = [open_run(self.path / name) for name in self.manifest.get("finalists", [])]
        return [run.named(entry["algorithm"]) for run, entry in zip(runs, entries, strict=True)]

    @property
    def only_solves(self) -> bool:
        """Whether it is a sweep of solvers alone, which have no seeds."""
        return all(run.solves for run in self.finalists or self.featured)

    @property
    def selected(self) -> Metric:
        """What a sweep ranks its cells by."""
        return self.featured[0].declared[self.summary["select"]]

    def _as_compared(self, run: Run, summary: RunSummary) -> Run:
        rescored = _rescored_file(self.path, run.path.name)
        scores = _load_scores(rescored) if rescored.exists() else run.scores
        # The summary's settings have the step limit that all the runs were scored within.
        manifest: Manifest = run.manifest | {"settings": summary["settings"]}
        return Run(run.path, manifest, summary | {"path": str(run.path)}, scores)


def load_run(path: str | os.PathLike[str] | None = None, *, unfinished: bool = False) -> Any:
    """A Run, or a Group for a comparison or a sweep. With no path, the latest in runs/.

    With `unfinished`, a run that was stopped gives the seeds that it did finish.
    """
    folder = folders.latest_folder() if path is None else Path(path)
    if path is None:
        logger.info(f"Using {folder}, the latest in runs/.")
    manifest = folders.read_manifest(folder)
    in_part = unfinished and not folders.is_finished(manifest)
    if "members" in manifest:
        if in_part:
            first = folder / manifest["members"][0]
            raise InputError(f"{folder} is an unfinished group. Load its runs, such as {first}.")
        summary = folders.open_finished(folder, manifest)
        _check_members(folder, manifest)
        return Group(folder, manifest, summary)
    if in_part:
        from rlcli.store.writer import RunWriter  # Showing a run should not wait for this.

        return RunWriter(folder, manifest).so_far()
    summary = folders.open_finished(folder, manifest)
    return Run(folder, manifest, summary, _load_scores(folder / "scores.npy"))


def _load_scores(file: Path) -> NDArray[Any]:
    """A mapped file stays open, and a sweep may have more cells than a process can open files."""
    return load_array(file, mapped=file.stat().st_size > _MOST_BYTES_READ)


def _check_members(group: Path, manifest: Manifest) -> None:
    reruns = manifest.get("finalists") or manifest.get("winners", [])
    for name in [*manifest.get("members", []), *reruns]:
        folders.open_finished(group / name, folders.read_manifest(group / name))


def open_run(folder: Path) -> Run:
    run = load_run(folder)
    if not isinstance(run, Run):
        raise InputError(f"{folder} is a folder of runs, where one run should be.")
    return run


def featured_runs(result: Run | Group) -> list[Run]:
    return [result] if isinstance(result, Run) else result.featured


def seal(folder: Path, manifest: Manifest, findings: GroupSummary) -> Group:
    summary = folders.strict_json({"format": FORMAT, "path": str(folder), **findings})
    return Group(folder, folders.seal(folder, manifest, summary), summary)


def adopt(run: Run, folder: Path) -> None:
    """Copy a saved run into a group, which then opens whatever becomes of the original."""
    shutil.copytree(run.path, folder, ignore=shutil.ignore_patterns(".*", "report", "__pycache__"))
    copies = [str(path.relative_to(folder)) for path in folder.rglob("*")]
    folders.sync_files(folder, copies)


def size_on_disk(run: Run) -> int:
    return sum(path.stat().st_size for path in run.path.iterdir())


def save_rescored(group: Path, run: Run) -> None:
    np.save(_rescored_file(group, run.path.name), run.scores)


def _rescored_file(group: Path, member: str) -> Path:
    return group / f"{member}.scores.npy"


def list_runs() -> list[dict[str, Any]]:
    rows = []
    for folder in folders.saved_folders():
        try:
            manifest = folders.read_manifest(folder)
            state = "finished" if folders.is_finished(manifest) else "unfinished"
            if state == "finished":
                folders.check_files(folder, manifest)
                _check_members(folder, manifest)
        except InputError:
            manifest, state = Manifest(), "damaged"
        details = {key: manifest.get(key) for key in ("kind", "title", "seeds")}
        rows.append({"path": str(folder), "status": state, **details})
    return rows
