"""Compiled code on disk: a file for each key, with a checksum that shows one only half written."""

import hashlib
import os
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba
import numpy as np
import platformdirs
from numba.core.registry import cpu_target

_KEPT_UNUSED = 30 * 24 * 3600  # seconds
# RLCLI_CACHE_DIR may hold other things, so only names of these forms are ever removed.
_FOLDERS, _FILES = "[0-9a-f]" * 16, "[0-9a-f]" * 32


def read(key: str) -> bytes | None:
    file = _folder() / key
    try:
        content = file.read_bytes()
    except OSError:
        return None
    checksum, payload = content[:32], content[32:]
    if hashlib.sha256(payload).digest() != checksum:
        return None
    with suppress(OSError):
        os.utime(file)  # Mark it as used.
    return payload


def is_new() -> bool:
    """Whether nothing has been compiled with this toolchain yet."""
    return not _folder().exists()


def write(key: str, payload: bytes) -> None:
    folder = _folder()
    with suppress(OSError):  # Without a place to write, compile each time.
        folder.mkdir(parents=True, exist_ok=True)
        (folder / key).write_bytes(hashlib.sha256(payload).digest() + payload)
        _prune(folder.parent)


@cache
def _prune(root: Path) -> None:
    """Remove what has long gone unused. No process needs a file once it has read it."""
    long_ago = time.time() - _KEPT_UNUSED
    for folder in root.glob(_FOLDERS):
        with suppress(OSError):  # Another process got there first, or the folder is not empty.
            was_idle = folder.stat().st_mtime < long_ago
            for file in folder.glob(_FILES):
                if file.stat().st_mtime < long_ago:
                    file.unlink()
            if was_idle:
                folder.rmdir()


def _folder() -> Path:
    root = os.environ.get("RLCLI_CACHE_DIR") or platformdirs.user_cache_dir("rlcli")
    return Path(root, _toolchain())


@cache
def _toolchain() -> str:
    """A hash of the compiler, this package's additions to it, its settings and the processor."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    processor = cpu_target.target_context.codegen().magic_tuple()
    facts = (sys.version, numba.__version__, np.__version__, processor, settings)
    digest = hashlib.sha256(repr(facts).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
