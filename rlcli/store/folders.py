"""What all result folders share: a fresh name, one writer at a time, and a manifest."""

import json
import math
import os
import re
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.errors import InputError, log
from rlcli.formats.files import write_atomically

FORMAT = 1
RUNS = Path("runs")
MANIFEST = "run.json"
SUMMARY = "summary.json"
_LOCK = ".lock"
# Nothing reads these back, and users may well edit them.
_FOR_PEOPLE = ("config.yaml", "seeds.csv")


def unused(given: str | os.PathLike[str] | None) -> Path | None:
    if given is None:
        return None
    out = Path(given)
    blocker = next((each for each in (out, *out.parents) if each.is_file()), None)
    if blocker:
        raise InputError(f"--out {out}: {blocker} is a file. Give a new or empty folder.")
    if out.is_dir() and any(each.name != _LOCK for each in out.iterdir()):
        raise InputError(
            f"--out {out} already holds files, and none is ever overwritten. Give a new folder."
        )
    return out


@contextmanager
def new_folder(out: Path | None, *name_parts: str) -> Iterator[Path]:
    """`out`, or runs/ENV-ALGORITHM-TIME, held against other writers."""
    try:
        folder = out or _fresh_name(
            "-".join([*map(slug, name_parts), time.strftime("%Y%m%d-%H%M%S")])
        )
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot make {error.filename}: {error.strerror}. Choose another --out."
        ) from None
    with held(folder):
        unused(folder)
        yield folder


def _fresh_name(name: str) -> Path:
    RUNS.mkdir(exist_ok=True)
    for attempt in count(1):
        folder = RUNS / (name if attempt == 1 else f"{name}-{attempt}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower()).strip("-")[:40] or "run"


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """The system drops the lock when a process dies, so a killed run can be resumed at once."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"another process is writing to {folder}. Wait for it, or stop it."
        ) from None
    try:
        yield
    finally:
        lock.release()


def strict_json(value: Any) -> Any:
    """Plain Python values, with null for NaN and infinities."""
    if isinstance(value, dict):
        return {str(key): strict_json(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value, None).tolist()  # type: ignore[call-overload]
    if isinstance(value, np.ndarray | np.generic):
        return strict_json(value.tolist())
    if isinstance(value, list | tuple | range):
        return [strict_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, allow_nan=False).encode() + b"\n")


def read_json(path: Path, needs: tuple[str, ...] = ("format",)) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise damaged(path, getattr(error, "strerror", None) or "not valid JSON") from None
    if not isinstance(content, dict) or not all(key in content for key in needs):
        raise damaged(path, "not what rlcli wrote")
    return content


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is missing or damaged ({cause}). Restore it, or train again.")


def begin(folder: Path, kind: str, **details: Any) -> dict[str, Any]:
    manifest = {"format": FORMAT, "kind": kind, "files": None, **details}
    write_json(folder / MANIFEST, manifest)
    return manifest


def seal(folder: Path, manifest: dict[str, Any], summary: dict[str, Any]) -> None:
    """A folder is finished once its manifest lists its files."""
    write_json(folder / SUMMARY, summary)
    files = [each for each in sorted(folder.iterdir()) if each.is_file() and each.name[0] != "."]
    sizes = {file.name: file.stat().st_size for file in files if file.name != MANIFEST}
    write_json(folder / MANIFEST, manifest | {"files": sizes})
    for leftover in folder.glob(".*"):
        if leftover.suffix in (".part", ".draft"):
            leftover.unlink()


def read_manifest(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        cause = "is a file, not a run folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {cause}. See `rlcli list runs`.")
    if not (folder / MANIFEST).exists():
        raise InputError(
            f"{folder} is not a run folder: {MANIFEST} is missing. See `rlcli list runs`."
        )
    manifest = read_json(folder / MANIFEST)
    _refuse_newer(folder / MANIFEST, manifest)
    if not {"kind", "files", "title"} <= set(manifest):
        raise damaged(folder / MANIFEST, "not what rlcli wrote")
    return manifest


def _refuse_newer(path: Path, content: dict[str, Any]) -> None:
    if content["format"] != FORMAT:
        raise InputError(
            f"{path} has format {content['format']}, from a newer rlcli. This one reads format "
            f"{FORMAT}: upgrade it."
        )


def open_finished(folder: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    """Check that the folder is whole, and return its summary."""
    if manifest["files"] is None:
        raise InputError(
            f"{folder} is unfinished. Finish it with: {resume_command(folder, manifest['kind'])}"
        )
    summary = read_json(folder / SUMMARY)
    _refuse_newer(folder / SUMMARY, summary)
    check_files(folder, manifest)
    return summary | {"path": str(folder)}


def check_files(folder: Path, manifest: dict[str, Any]) -> None:
    for name, size in manifest["files"].items():
        path = folder / name
        found = path.stat().st_size if path.is_file() else None
        if found != size:
            cause = "it is not there" if found is None else f"{found:,} bytes of {size:,}"
            if name not in _FOR_PEOPLE:
                raise damaged(path, cause)
            log.warning(
                f"{path} is not as it was written ({cause}). The results do not depend on it."
            )


def resume_command(folder: Path, kind: str) -> str:
    return f"rlcli {kind} --resume {shlex.quote(str(folder))}"


def saved_folders() -> list[Path]:
    """The result folders in runs/, oldest first."""
    manifests = sorted(RUNS.glob(f"*/{MANIFEST}"), key=lambda path: path.stat().st_mtime_ns)
    return [manifest.parent for manifest in manifests]


def latest_folder() -> Path:
    if folders := saved_folders():
        return folders[-1]
    raise InputError("there is no run in runs/ yet. Make one with `rlcli train --env cliff`.")
