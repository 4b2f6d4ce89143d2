"""Whole files, in and out."""

import errno
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rlcli.errors import InputError


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    if len(content) > limit:
        size = max(path.stat().st_size, len(content))
        raise InputError(f"{path} holds {size:,} bytes, and the limit is {limit:,}.")
    return content


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` only once it is whole and on the disk."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        yield draft
        sync(draft)
        draft.replace(path)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, would survive a power cut."""
    is_windows = sys.platform == "win32"
    if is_windows and path.is_dir():
        return  # Windows cannot open a folder, and journals its names.
    descriptor = os.open(path, os.O_RDWR if is_windows else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Some file systems cannot sync a folder.
            raise
    finally:
        os.close(descriptor)


def write_atomically(path: Path, content: bytes) -> None:
    with atomically(path) as draft:
        draft.write_bytes(content)


def read_text(path: Path, limit: int) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def refuse_existing(path: Path, force: bool, option: str = "--out") -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not force:
        raise InputError(
            f"{path} already exists. Choose another {option}, or replace it with --force."
        )
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}.")
