"""Writing a run batch by batch, so that memory stays flat and a killed run can go on.

Each seed has a fixed place in each array file, so the order in which batches arrive leaves no
trace. A seed is marked done only after everything about it is on the disk.
"""

import io
import math
import os
import platform
import shutil
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from rlcli import __version__
from rlcli.errors import InputError, logger
from rlcli.formats.files import atomically, sync
from rlcli.formats.yaml_files import dump_yaml, read_yaml
from rlcli.mdp.model import MDP, Ints
from rlcli.mdp.names import Names
from rlcli.store import folders
from rlcli.store.listings import write_paths, write_seeds
from rlcli.store.manifest import Manifest
from rlcli.store.run import MODEL, Run, UnfinishedRun, load_array
from rlcli.store.summaries import RunSummary
from rlcli.wording import quoted

Batch = dict[str, NDArray[Any]]

_CONFIG = "config.yaml"
# For each seed: 0 until it is done, then 1 + the place of its episodes in the spill file.
_PROGRESS = ".progress.part"
# Under a step budget a seed's episodes have no fixed place until all seeds are in.
_SPILL = ".episodes.part"
_NO_SUMMARY = cast(RunSummary, {})


class RunWriter:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        self._seeds = manifest["seeds"]
        self._unmarked: deque[tuple[int, Ints, list[str]]] = deque()

    @classmethod
    def begin(
        cls,
        folder: Path,
        inputs: Mapping[str, Path | bytes],
        model: MDP | None,
        names: Names,
        details: Manifest,
    ) -> Self:
        folder.mkdir(exist_ok=True)
        for name, source in inputs.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(source, Path):
                shutil.copyfile(source, folder / name)
            else:
                (folder / name).write_bytes(source)
        (folder / _CONFIG).write_text(dump_yaml(details["settings"]), "utf-8")
        if model:
            np.savez(folder / MODEL, **model.arrays())  # type: ignore[arg-type]
        with (folder / _PROGRESS).open("wb") as file:
            file.truncate(8 * details["seeds"])
        details = details | {
            "exact": model is not None,
            "names": names.plain(),
            "versions": _versions(),
            "inputs": folders.sizes_of(folder, inputs),
            "begun": folders.sizes_of(folder, [MODEL] if model else []),
        }
        return cls(folder, folders.begin(folder, details))

    def done(self) -> NDArray[np.bool_]:
        return self._progress() > 0

    def check_intact(self) -> None:
        """Before resuming: a file that was lost would otherwise come back full of zeros."""
        folders.require(self.folder, self.manifest["begun"])
        done = self.done()
        if done.any() and "steps" in self.manifest["settings"]:
            starts, counts = self._spilled(done)
            needed = (starts + counts * self._episode_type().itemsize).max()
            spill = self.folder / _SPILL
            if not spill.exists() or spill.stat().st_size < needed:
                raise folders.damaged(spill, "it should hold the finished seeds' episodes")

    def check_config(self) -> None:
        """Before resuming, which goes by the manifest: an edit to config.yaml would be ignored."""
        file, settings = self.folder / _CONFIG, self.manifest["settings"]
        if not file.exists():
            file.write_text(dump_yaml(settings), "utf-8")
        elif folders.strict_json(read_yaml(file)) != settings:
            logger.warning(
                f"{file} has been edited, but a resumed run keeps the settings that it began with. "
                f"For the new ones: rlcli train {quoted(file)}"
            )

    def add(self, position: int, batch: Batch) -> None:
        """Write the results of consecutive seeds, from the one at `position`."""
        marks = np.ones(len(batch["scores"]), np.int64)
        files = []
        for name, rows in batch.items():
            if name == "episodes" and rows.ndim == 1:
                marks += self._spill(rows, batch["scores"]["episodes"])
            else:
                files.append(f"{name}.npy")
                self._write_rows(files[-1], position, rows)
        self._unmarked.append((position, marks, files))

    def commit(self) -> None:
        """Count the seeds added so far as done. Another thread may be adding more."""
        added = [self._unmarked.popleft() for _ in range(len(self._unmarked))]
        if not added:
            return
        files = added[0][2]  # Every batch has the same ones.
        spill = [_SPILL] if (self.folder / _SPILL).exists() else []
        begun = [_CONFIG, *self.manifest["inputs"], *self.manifest["begun"]]
        folders.sync_files(self.folder, {*begun, *files, *spill})
        if not self.manifest["begun"].keys() >= set(files):
            self.manifest["begun"] |= folders.sizes_of(self.folder, files)
            folders.write_manifest(self.folder, self.manifest)
        with _open_in_place(self.folder / _PROGRESS) as file:
            for position, marks, _ in added:
                file.seek(8 * position)
                file.write(marks.data)
        sync(self.folder / _PROGRESS)

    def add_shared(self, name: str, array: NDArray[Any]) -> None:
        """Write a whole array, not one that comes seed by seed."""
        with atomically(self.folder / f"{name}.npy") as draft, draft.open("wb") as file:
            np.save(file, array)

    def so_far(self) -> UnfinishedRun:
        self.check_intact()
        done = self.done()
        if not done.any():
            command = folders.resume_command(self.folder, "train")
            raise InputError(f"{self.folder} has no finished seed yet. Go on with: {command}")
        spilled = None
        if "steps" in self.manifest["settings"]:
            spilled = self._read_spill(*self._spilled(done))
        manifest: Manifest = self.manifest | {"usual": 0}
        return UnfinishedRun(
            self.folder, manifest, _NO_SUMMARY, self._scores()[done], done, spilled
        )

    def assemble(self) -> Run:
        """Once all seeds are in: put the episodes in order, and write and count the paths."""
        run = Run(self.folder, self.manifest, _NO_SUMMARY, self._scores())
        if (self.folder / _SPILL).exists():
            self.commit()  # The marks say where each seed's episodes are.
            self._order_episodes(run.scores["episodes"])
        self.manifest["usual"], self.manifest["usual_share"] = write_paths(run)
        return run

    def seal(self, run: Run, summary: RunSummary) -> Run:
        write_seeds(run, list(summary["metrics"]))
        manifest = self.manifest.copy()
        del manifest["begun"]  # The list of all files takes its place.
        manifest = folders.seal(self.folder, manifest, summary)
        self._unmarked.clear()
        return Run(self.folder, manifest, summary, run.scores)

    def _progress(self) -> Ints:
        path = self.folder / _PROGRESS
        if not path.exists() or path.stat().st_size != 8 * self._seeds:
            raise folders.damaged(path, "it says which seeds are done")
        return np.fromfile(path, np.int64)

    def _episode_type(self) -> np.dtype[Any]:
        return np.dtype([(name, kind) for name, kind in self.manifest["episode_type"]])

    def _scores(self) -> NDArray[Any]:
        return load_array(self.folder / "scores.npy", mapped=False)

    def _write_rows(self, name: str, position: int, rows: NDArray[Any]) -> None:
        header = _header(rows.dtype, (self._seeds, *rows.shape[1:]))
        row_bytes = rows.itemsize * math.prod(rows.shape[1:])
        with _open_in_place(self.folder / name) as file:
            file.write(header)
            file.truncate(len(header) + self._seeds * row_bytes)
            file.seek(len(header) + position * row_bytes)
            file.write(np.ascontiguousarray(rows).data)

    def _spill(self, episodes: NDArray[Any], counts: Ints) -> Ints:
        """Append the episodes of several seeds, and give the byte at which each seed's start."""
        with (self.folder / _SPILL).open("ab") as file:
            starts = file.tell() + (np.cumsum(counts) - counts) * episodes.itemsize
            file.write(episodes.data)
        return np.asarray(starts)

    def _spilled(self, chosen: NDArray[np.bool_]) -> tuple[Ints, Ints]:
        """Where the chosen seeds' episodes start in the spill file, and how many they are."""
        return self._progress()[chosen] - 1, self._scores()["episodes"][chosen]

    def _each_spilled(self, starts: Ints, counts: Ints) -> Iterator[bytes]:
        size = self._episode_type().itemsize
        with (self.folder / _SPILL).open("rb") as spill:
            for start, count in zip(starts.tolist(), counts.tolist(), strict=True):
                spill.seek(start)
                yield spill.read(count * size)

    def _read_spill(self, starts: Ints, counts: Ints) -> NDArray[Any]:
        return np.frombuffer(b"".join(self._each_spilled(starts, counts)), self._episode_type())

    def _order_episodes(self, counts: Ints) -> None:
        with atomically(self.folder / "episodes.npy") as draft, draft.open("wb") as ordered:
            ordered.write(_header(self._episode_type(), (int(counts.sum()),)))
            ordered.writelines(self._each_spilled(self._progress() - 1, counts))


def as_records(columns: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    """One array with a field for each of these, which have one shape."""
    shape = next(iter(columns.values())).shape
    records = np.zeros(shape, [(name, each.dtype) for name, each in columns.items()])
    for name, each in columns.items():
        records[name] = each
    return records


def holds_results(folder: Path) -> bool:
    """Whether any seed is done, in this run or in the runs of this group."""
    manifest = folders.read_manifest(folder)
    if "members" in manifest:
        return any(holds_results(folder / member) for member in manifest["members"])
    return folders.is_finished(manifest) or bool(RunWriter(folder, manifest).done().any())


def _open_in_place(path: Path) -> Any:
    return os.fdopen(
        os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666), "r+b"
    )


@cache
def _header(kind: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    fields = {"descr": np.lib.format.dtype_to_descr(kind), "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


def _versions() -> dict[str, str]:
    used = [name for name in ("numpy", "numba", "gymnasium", "scipy") if name in sys.modules]
    libraries: dict[str, str] = {name: sys.modules[name].__version__ for name in used}
    return {"rlcli": __version__, "python": platform.python_version(), **libraries}
