"""A user's Python file with its neighbours, as a value that can be saved or sent to a worker."""

import ast
import hashlib
import importlib.util
import sys
import tempfile
import traceback
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from threading import Lock
from types import ModuleType
from typing import Any

from rlcli import limits
from rlcli.errors import InputError, logger, unknown
from rlcli.formats.files import read_bytes

_importing = Lock()


def split_reference(reference: str) -> tuple[Path, str] | None:
    """The file and class of `./file.py:Class`, or None for any other kind of name."""
    file, _, name = reference.rpartition(":")
    if reference.endswith(".py"):
        raise InputError(f"name the class too: {reference}:ClassName.")
    return (Path(file), name) if file.endswith(".py") else None


@dataclass(frozen=True)
class UserCode:
    path: Path
    # The file and the modules beside it that it imports, by their paths from its folder.
    sources: tuple[tuple[str, bytes], ...]
    libraries: frozenset[str]

    @classmethod
    def read(cls, path: Path) -> "UserCode":
        sources: dict[str, bytes] = {}
        libraries: set[str] = set()
        waiting = [path]
        while waiting:
            file = waiting.pop()
            name = file.relative_to(path.parent).as_posix()
            if name in sources:
                continue
            sources[name] = read_bytes(file, limits.FILE_BYTES)
            for module in _imports(sources[name], file):
                beside = path.parent / module
                if module == "rlcli":  # Even for a file in the root of rlcli's own checkout.
                    libraries.add(module)
                elif (beside / "__init__.py").is_file():
                    waiting += sorted(beside.rglob("*.py"))
                elif beside.with_suffix(".py").is_file():
                    waiting.append(beside.with_suffix(".py"))
                else:
                    libraries.add(module)
        return cls(path.absolute(), tuple(sorted(sources.items())), frozenset(libraries))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.sources).encode()).hexdigest()[:16]

    def get(self, name: str) -> Any:
        with _importing:
            module = _import(self)
        if not hasattr(module, name):
            classes = [key for key, value in vars(module).items() if isinstance(value, type)]
            raise InputError(f"{self.path.name}: {unknown('class', name, classes)}")
        return getattr(module, name)

    def explain(self, error: BaseException) -> str:
        """An exception with the last line of the user's code that it passed through."""
        ours = {Path(name).name for name, _ in self.sources}
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if Path(frame.filename).name in ours and "site-packages" not in frame.filename
        ]
        place = f"{Path(frames[-1].filename).name}, line {frames[-1].lineno}: " if frames else ""
        return f"{place}{type(error).__name__}: {error}"


def _imports(source: bytes, file: Path) -> set[str]:
    try:
        tree = ast.parse(source, str(file))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{file}, line {getattr(error, 'lineno', 1)}: {error.args[0]}.") from None
    modules = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.add(node.module)
    return {module.partition(".")[0] for module in modules}


@cache
def _import(code: UserCode) -> ModuleType:
    logger.info(f"Running the Python file {code.path.name}.")
    folder = _folder_holding(code)
    # Python would reuse a neighbour from before an edit, or trust bytecode from the same second.
    neighbours = {Path(name).parts[0].removesuffix(".py") for name, _ in code.sources}
    for name in list(sys.modules):
        if name.partition(".")[0] in neighbours - {code.path.stem}:
            del sys.modules[name]
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    module = ModuleType(f"rlcli_user_{code.digest}")
    module.__file__ = str(folder / code.path.name)
    sys.modules[module.__name__] = module
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(dict(code.sources)[code.path.name], module.__file__, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(code.explain(error)) from None
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.append(sys.path.pop(sys.path.index(str(folder))))
    return module


def _folder_holding(code: UserCode) -> Path:
    """The user's own folder, or on a machine without it a temporary copy."""
    folder = code.path.parent
    if all(
        (folder / n).is_file() and (folder / n).read_bytes() == text for n, text in code.sources
    ):
        return folder
    _copies.append(tempfile.TemporaryDirectory(prefix="rlcli-"))
    folder = Path(_copies[-1].name)
    for name, source in code.sources:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source)
    return folder


_copies: list[tempfile.TemporaryDirectory[str]] = []
