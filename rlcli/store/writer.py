"""Writing a run batch by batch, so that memory stays flat and a killed run can go on.

Each seed has a fixed place in each array file, so the order in which batches arrive leaves no
trace. A seed is marked done only after everything about it has been written.
"""

import io
import math
import os
import platform
import shutil
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rlcli import __version__
from rlcli.formats.files import atomically
from rlcli.formats.yaml_files import dump_yaml
from rlcli.mdp import MDP, Ints
from rlcli.names import Names
from rlcli.store import folders
from rlcli.store.listings import write_paths, write_seeds
from rlcli.store.run import MODEL, Run, load_array

Batch = dict[str, NDArray[Any]]

# For each seed: 0 until it is done, then 1 + the place of its episodes in the spill file.
_PROGRESS = ".progress.part"
# Under a step budget a seed's episodes have no fixed place until all seeds are in.
_SPILL = ".episodes.part"
_ALWAYS_WRITTEN = ("scores", "q_tables", "visits", "paths", "checkpoints")


class RunWriter:
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder, self.manifest = folder, manifest
        self._seeds: int = manifest["seeds"]

    @classmethod
    def begin(
        cls,
        folder: Path,
        kind: str,
        inputs: Mapping[str, Path | bytes],
        model: MDP | None,
        names: Names,
        **details: Any,
    ) -> Self:
        """`details` go in the manifest, and must hold the `settings` and the number of `seeds`."""
        folder.mkdir(exist_ok=True)
        for name, source in inputs.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(source, Path):
                shutil.copyfile(source, folder / name)
            else:
                (folder / name).write_bytes(source)
        (folder / "config.yaml").write_text(dump_yaml(details["settings"]), "utf-8")
        if model:
            np.savez(folder / MODEL, **model.arrays())  # type: ignore[arg-type]
        with (folder / _PROGRESS).open("wb") as file:
            file.truncate(8 * details["seeds"])
        details |= {"exact": model is not None, "names": names.plain(), "versions": _versions()}
        return cls(folder, folders.begin(folder, kind, **details))

    def done(self) -> NDArray[np.bool_]:
        return self._progress() > 0

    def check_intact(self) -> None:
        """Before resuming: a file that was lost would otherwise come back full of zeros."""
        if not self.done().any():
            return
        ragged = "steps" in self.manifest["settings"]
        for name in _ALWAYS_WRITTEN if ragged else (*_ALWAYS_WRITTEN, "episodes"):
            load_array(self.folder / f"{name}.npy")
        if ragged:
            spill, scores = self.folder / _SPILL, load_array(self.folder / "scores.npy")
            needed = (self._progress() - 1 + scores["episodes"] * self._episode_type().itemsize)[
                self.done()
            ]
            if not spill.exists() or spill.stat().st_size < needed.max():
                raise folders.damaged(spill, "too short")

    def add(self, position: int, batch: Batch) -> None:
        """Write the results of consecutive seeds, from the one at `position`."""
        marks = np.ones(len(batch["scores"]), np.int64)
        for name, rows in batch.items():
            if name == "episodes" and rows.ndim == 1:
                counts = batch["scores"]["episodes"]
                with (self.folder / _SPILL).open("ab") as file:
                    marks += file.tell() + (np.cumsum(counts) - counts) * rows.itemsize
                    file.write(rows.data)
                continue
            header = _header(rows.dtype, (self._seeds, *rows.shape[1:]))
            row_bytes = rows.itemsize * math.prod(rows.shape[1:])
            with _open_in_place(self.folder / f"{name}.npy") as file:
                file.write(header)
                file.truncate(len(header) + self._seeds * row_bytes)
                file.seek(len(header) + position * row_bytes)
                file.write(np.ascontiguousarray(rows).data)
        with _open_in_place(self.folder / _PROGRESS) as file:
            file.seek(8 * position)
            file.write(marks.data)

    def add_shared(self, name: str, array: NDArray[Any]) -> None:
        """An array that is the same for all seeds."""
        np.save(self.folder / f"{name}.npy", array)

    def so_far(self) -> Run:
        """The finished seeds, without a summary."""
        done, scores = self.done(), np.array(load_array(self.folder / "scores.npy"))
        if done.all():
            return Run(self.folder, self.manifest, {}, scores)
        return Run(
            self.folder, self.manifest | {"usual": 0}, {}, scores[done], np.flatnonzero(done)
        )

    def assemble(self) -> Run:
        """Once all seeds are in: put the episodes in order, and write and count the paths."""
        run = self.so_far()
        if (self.folder / _SPILL).exists():
            self._order_episodes(run.scores["episodes"])
        self.manifest |= write_paths(run)
        return run

    def seal(self, run: Run, summary: dict[str, Any]) -> Run:
        write_seeds(run, list(summary["metrics"]))
        folders.seal(self.folder, self.manifest, summary)
        return Run(self.folder, self.manifest, summary, run.scores)

    def _progress(self) -> Ints:
        path = self.folder / _PROGRESS
        if not path.exists() or path.stat().st_size != 8 * self._seeds:
            raise folders.damaged(path, "it says which seeds are done")
        return np.fromfile(path, np.int64)

    def _episode_type(self) -> np.dtype[Any]:
        return np.dtype([(name, kind) for name, kind in self.manifest["episode_type"]])

    def _order_episodes(self, counts: Ints) -> None:
        kind = self._episode_type()
        with (
            atomically(self.folder / "episodes.npy") as draft,
            draft.open("wb") as ordered,
            (self.folder / _SPILL).open("rb") as spill,
        ):
            ordered.write(_header(kind, (int(counts.sum()),)))
            for mark, count in zip(self._progress().tolist(), counts.tolist(), strict=True):
                spill.seek(mark - 1)
                ordered.write(spill.read(count * kind.itemsize))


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
