"""A user's Python file with its neighbours, as a value that can be saved or sent to a worker."""

import hashlib
import pickle
import sys
import traceback
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from rlcli import limits
from rlcli.errors import InputError, logger, some_of, unknown
from rlcli.formats.files import read_bytes
from rlcli.plugins.importing import COPY_PREFIX, Imports
from rlcli.plugins.neighbours import Neighbours

# Objects that were passed in Python, by the made-up paths that settings know them by.
PASSED: dict[Path, "UserCode"] = {}

_importing = RLock()
_command = uuid.uuid4().hex


def run_files_afresh() -> None:
    """Begin a new command. A file is run once for each, since what it reads may have changed."""
    global _command
    _command = uuid.uuid4().hex


def split_reference(reference: str) -> tuple[Path, str] | None:
    """The file and class of `./file.py:Class`, or None for any other kind of name."""
    file, _, name = reference.rpartition(":")
    if reference.endswith(".py"):
        raise InputError(f"name the class too: {reference}:ClassName.")
    return (Path(file), name) if file.endswith(".py") else None


@dataclass(frozen=True)
class UserCode:
    path: Path
    # The file, and the modules and data that it uses from its folder, by their paths from there.
    sources: tuple[tuple[str, bytes], ...]
    homes: tuple[tuple[str, str], ...] = ()  # the folder of each of those modules
    too_large: tuple[str, ...] = ()  # data that is left where it is
    command: str = ""
    # For an object that was passed in Python: its pickle, and the files or cells that define it.
    snapshot: bytes | None = None
    origins: tuple[str, ...] = ()

    @classmethod
    def read(cls, path: Path, options: Any = None) -> "UserCode":
        """The `options` that the code will be given may name more of its data files."""
        if path.absolute() in PASSED:
            return replace(PASSED[path.absolute()], command=_command)
        found = Neighbours(path, _texts(options))
        files, too_large, room = dict(found.python), [], limits.KEPT_DATA_BYTES
        for size, file in sorted((file.stat().st_size, file) for file in found.data()):
            if size > room:
                too_large.append(file.name)
            else:
                files[file], room = read_bytes(file, limits.KEPT_DATA_BYTES), room - size

        def inside(file: Path) -> str:
            return file.relative_to(path.parent).as_posix()

        sources = sorted((inside(file), content) for file, content in files.items())
        homes = sorted((name, inside(folder)) for name, folder in found.modules.items())
        code = cls(path.absolute(), tuple(sources), tuple(homes), tuple(too_large), _command)
        return _one_copy(code)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.sources).encode()).hexdigest()[:16]

    @cached_property
    def checksums(self) -> dict[str, str]:
        return {name: hashlib.sha256(content).hexdigest() for name, content in self.sources}

    def get(self, name: str) -> Any:
        """A class or function of the file. From now on, imports find this file's neighbours."""
        with _importing:
            imports, module = _run(self, self._is_in_place())
            Imports.activate(imports)
        if not hasattr(module, name):
            classes = [key for key, value in vars(module).items() if isinstance(value, type)]
            raise InputError(f"{self.path.name}: {unknown('class', name, classes)}")
        return getattr(module, name)

    @contextmanager
    def borrowing(self, name: str) -> Iterator[Any]:
        """As `get`, but afterwards imports go back to the file that had them."""
        with _importing, Imports.put_back():
            yield self.get(name)

    def name_of(self, file: str) -> str | None:
        """What messages call a file that Python names, or None if it is not one of the user's."""
        path = Path(file)
        if file in self.origins:
            return path.name if path.is_file() else "your cell"
        for name, _ in self.sources:
            if path.as_posix().endswith(f"/{name}"):
                folder = path.parents[name.count("/")]
                if folder == self.path.parent or folder.name.startswith(COPY_PREFIX):
                    return path.name
        return None

    def explain(self, error: BaseException) -> str:
        """An exception with the last line of the user's code that it passed through."""
        places = [
            f"{name}, line {frame.lineno}: "
            for frame in traceback.extract_tb(error.__traceback__)
            if (name := self.name_of(frame.filename))
        ]
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        return f"{''.join(places[-1:])}{kind}{error}"

    def _is_in_place(self) -> bool:
        """Whether its files are still where they were read, unchanged."""
        folder = self.path.parent
        return all(checksum(folder / name) == kept for name, kept in self.checksums.items())


def checksum(file: Path) -> str | None:
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


@lru_cache(maxsize=16)
def _one_copy(code: UserCode) -> UserCode:
    """Each cell of a sweep reads the files, and need not hold their data again."""
    return code


@lru_cache(maxsize=16)
def _run(code: UserCode, in_place: bool) -> tuple[Imports, ModuleType]:
    imports = Imports(code.path.parent, dict(code.homes))
    module = ModuleType(f"rlcli_user_{code.digest}")
    try:
        if code.snapshot:
            setattr(module, code.path.stem, pickle.loads(code.snapshot))
            return imports, module
        _announce(code)
        if not in_place:
            imports.use_copies(dict(code.sources))
        module.__file__ = str(imports.folder / code.path.name)
        sys.modules[module.__name__] = module
        Imports.activate(imports)
        exec(compile(dict(code.sources)[code.path.name], module.__file__, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(code.explain(error)) from None
    return imports, module


def _announce(code: UserCode) -> None:
    others = [name for name, _ in code.sources if name != code.path.name]
    company = f", with {some_of(others)}" if others else ""
    logger.info(f"Running the Python file {code.path.name}{company}.")
    if code.too_large:
        logger.warning(
            f"A run keeps up to {limits.size(limits.KEPT_DATA_BYTES)} of data, so it will not "
            f"keep, check or send to workers: {some_of(code.too_large)}."
        )
