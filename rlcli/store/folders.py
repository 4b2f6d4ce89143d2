"""What all result folders share: a fresh name, one writer at a time, and a manifest."""

import json
import os
import re
import shutil
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, cast

from rlcli import __version__
from rlcli.errors import InputError, logger
from rlcli.formats.files import sync, write_atomically
from rlcli.store import migration
from rlcli.store.manifest import FORMAT, Manifest
from rlcli.wording import quoted

RUNS = Path("runs")
MANIFEST = "run.json"
SUMMARY = "summary.json"
_LOCK = ".lock"
# Users may well edit these, and the saved results can be shown without them.
_FOR_PEOPLE = ("config.yaml", "seeds.csv", "inputs/")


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
    """`out`, or runs/ENV-ALGORITHM-TIME, held against other writers.

    If the work fails and leaves no manifest, nothing could open or resume it, so it is removed.
    """
    was_there = out is not None and out.is_dir()
    name = "-".join([*map(slug, name_parts), time.strftime("%Y%m%d-%H%M%S")])
    try:
        folder = out or _fresh_folder(name)
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot make {error.filename}: {error.strerror}. Choose another --out."
        ) from None
    with ExitStack() as once_released, held(folder):
        unused(folder)
        try:
            yield folder
        except BaseException:
            if not is_begun(folder):
                _clear(folder)
                once_released.callback(_remove_lock, folder, and_folder=not was_there)
            raise


def _fresh_folder(name: str) -> Path:
    """Of the processes that try to make one name at once, only one succeeds."""
    RUNS.mkdir(exist_ok=True)
    for attempt in count(1):
        folder = RUNS / (name if attempt == 1 else f"{name}-{attempt}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def _clear(folder: Path) -> None:
    with suppress(OSError):  # The error that led here is the one to report.
        for entry in folder.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            elif entry.name != _LOCK:
                entry.unlink()


def _remove_lock(folder: Path, and_folder: bool) -> None:
    """Windows cannot remove a file while it is locked."""
    with suppress(OSError):
        (folder / _LOCK).unlink(missing_ok=True)
        if and_folder:
            folder.rmdir()


def slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower()).strip("-")[:40].rstrip("-") or "run"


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
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


def strict_json(value: Any) -> Any:
    """Plain Python values, with None for NaN and infinities."""
    from pydantic_core import to_jsonable_python  # Reading a run should not wait for Pydantic.

    return to_jsonable_python(value, inf_nan_mode="null", fallback=lambda array: array.tolist())


def _as_json(value: Any) -> bytes:
    from pydantic_core import to_json  # Several times faster than `json` on a large fit.

    return to_json(value, indent=1, ensure_ascii=True, inf_nan_mode="null") + b"\n"


def read_json(path: Path) -> dict[str, Any]:
    """A manifest or a summary, in a format that this version knows."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise damaged(path, str(error.strerror)) from None
    except (ValueError, RecursionError):
        raise damaged(path, "not valid JSON") from None
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{path} has format {version}, from a newer rlcli. This one reads format {FORMAT}: "
            "upgrade it."
        )
    if version not in (1, FORMAT):
        raise damaged(path, "not what rlcli wrote")
    return dict(content)


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is missing or damaged ({cause}). Restore it, or train again.")


def begin(folder: Path, details: Manifest) -> Manifest:
    manifest: Manifest = {"format": FORMAT, "files": None, **details}
    write_manifest(folder, manifest)
    return manifest


def is_begun(folder: Path) -> bool:
    return (folder / MANIFEST).exists()


def is_finished(manifest: Manifest) -> bool:
    return manifest["files"] is not None


def abandon(folder: Path) -> None:
    """Have `new_folder` remove a folder that holds no results."""
    (folder / MANIFEST).unlink(missing_ok=True)


def seal(folder: Path, manifest: Manifest, summary: Mapping[str, Any]) -> Manifest:
    """A folder is finished once its manifest lists its files."""
    (folder / SUMMARY).write_bytes(_as_json(summary))
    files = [each.name for each in os.scandir(folder) if each.is_file()]
    names = [name for name in files if name != MANIFEST and not name.startswith(".")]
    sync_files(folder, [*names, *manifest.get("inputs", {})])
    manifest = manifest | {"files": sizes_of(folder, names)}
    write_manifest(folder, manifest)
    for name in files:
        if name.startswith(".") and name.endswith((".part", ".draft")):
            (folder / name).unlink()
    return manifest


def sync_files(folder: Path, names: Collection[str]) -> None:
    """Put these files of a folder, and the way to them, on the disk before a record counts them."""
    subfolders = {str(each) for name in names if "/" in name for each in Path(name).parents[:-1]}
    for each in (*names, *subfolders, "."):
        sync(folder / each)
    with suppress(PermissionError):  # The folder above may not be ours to read.
        sync(folder.absolute().parent)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """With a checksum, so that its readers can rely on every key being there."""
    as_read = strict_json(manifest)
    write_atomically(folder / MANIFEST, _as_json({**as_read, "checksum": _checksum(as_read)}))


def read_manifest(folder: Path) -> Manifest:
    if not folder.is_dir():
        cause = "is a file, not a run folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {cause}. See `rlcli list runs`.")
    if not is_begun(folder):
        if (folder / _LOCK).exists() or (folder / SUMMARY).exists():
            raise damaged(folder / MANIFEST, "it was lost, or the run was killed before it began")
        raise InputError(
            f"{folder} is not a run folder: {MANIFEST} is missing. See `rlcli list runs`."
        )
    manifest = read_json(folder / MANIFEST)
    checksum = manifest.pop("checksum", None)
    if checksum != _checksum(manifest):
        raise damaged(folder / MANIFEST, "not what rlcli wrote")
    return cast(
        Manifest, migration.manifest_from_1(manifest) if manifest["format"] == 1 else manifest
    )


def point_out_other_draws(config_folder: Path, draws_differ: bool) -> None:
    """When a config is trained that lies in the folder of an earlier release's run."""
    with suppress(InputError):  # Most configs lie in no run's folder.
        migration.point_out_other_draws(config_folder, read_manifest(config_folder), draws_differ)


def _checksum(manifest: Mapping[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(manifest).encode()):08x}"


def open_finished(folder: Path, manifest: Manifest) -> Any:
    """Check that the folder is whole, and return its summary."""
    if not is_finished(manifest):
        raise InputError(f"{folder} is unfinished. {_how_to_finish(folder, manifest)}")
    summary = read_json(folder / SUMMARY)
    check_files(folder, manifest)
    if manifest["format"] == 1:
        summary = migration.summary_from_1(summary)
        if manifest["kind"] == "train":
            manifest["best_return"] = migration.best_return_in_1(summary)
    return summary | {"path": str(folder)}


def _how_to_finish(folder: Path, manifest: Manifest) -> str:
    if manifest["kind"] == "fit":
        return "Fit the log again."
    began = manifest.get("versions", {}).get("rlcli", __version__)  # A group has none of its own.
    version = "" if began == __version__ else f" rlcli {began}, as no other version can"
    return f"Finish it with{version}: {resume_command(folder, manifest['kind'])}"


def sizes_of(folder: Path, names: Iterable[str]) -> dict[str, int]:
    return {name: (folder / name).stat().st_size for name in sorted(names)}


def check_files(folder: Path, manifest: Manifest) -> None:
    """Refuse a finished folder if a file is missing or has another size than it was sealed with."""
    for name, cause in _changes(folder, (manifest["files"] or {}) | manifest.get("inputs", {})):
        if not name.startswith(_FOR_PEOPLE):
            raise damaged(folder / name, cause)
        logger.warning(
            f"{folder / name} is not as it was written ({cause}). The saved results do not depend "
            "on it."
        )


def require(folder: Path, sizes: dict[str, int]) -> None:
    """Refuse to go on unless all these files have these sizes."""
    for name, cause in _changes(folder, sizes):
        raise damaged(folder / name, cause)


def _changes(folder: Path, sizes: dict[str, int]) -> Iterator[tuple[str, str]]:
    for name, size in sizes.items():
        if not (folder / name).is_file():
            yield name, "it is not there"
        elif (found := (folder / name).stat().st_size) != size:
            yield name, f"{found:,} bytes in place of {size:,}"


def resume_command(folder: Path, kind: str) -> str:
    command = "train" if kind == "solve" else kind
    return f"rlcli {command} --resume {quoted(folder)}"


def saved_folders() -> list[Path]:
    """The result folders in runs/, oldest first."""
    manifests = sorted(RUNS.glob(f"*/{MANIFEST}"), key=lambda path: path.stat().st_mtime_ns)
    return [manifest.parent for manifest in manifests]


def latest_folder() -> Path:
    if folders := saved_folders():
        return folders[-1]
    raise InputError("there is no run in runs/ yet. Make one with `rlcli train --env cliff`.")
