"""Run a user's file so that its imports find its own neighbours, and no other file's."""

import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ClassVar

COPY_PREFIX = "rlcli-copy-"


class Imports:
    """The modules of one folder. Python has one `params` for a whole process, so folders take
    turns: only the modules of the active one are in `sys.modules`."""

    active: ClassVar["Imports | None"] = None

    def __init__(self, folder: Path, homes: Mapping[str, str]) -> None:
        """`homes` gives, for each top-level module, the folder inside `folder` that holds it."""
        self.folder, self._homes = folder, homes
        self._set_aside: dict[str, ModuleType] = {}
        self._copy: tempfile.TemporaryDirectory[str] | None = None

    def use_copies(self, files: Mapping[str, bytes]) -> None:
        """Work from a temporary folder that holds these files."""
        self._copy = tempfile.TemporaryDirectory(prefix=COPY_PREFIX)
        self.folder = Path(self._copy.name)
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)

    @classmethod
    def activate(cls, wanted: "Imports | None") -> None:
        if wanted is cls.active:
            return
        if cls.active:
            cls.active._swap_modules()
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not cls.active]
            sys.path[:] = [entry for entry in sys.path if entry != cls.active._path_entry]
        if wanted:
            wanted._swap_modules()
            sys.meta_path.insert(0, wanted)
            sys.path.append(wanted._path_entry)  # for imports by a name that is computed
        cls.active = wanted

    @classmethod
    @contextmanager
    def put_back(cls) -> Iterator[None]:
        """Afterwards, the folder that is active now is so again."""
        before = cls.active
        try:
            yield
        finally:
            cls.activate(before)

    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        """Python asks this first, for every import."""
        home = self._homes.get(name.partition(".")[0])
        if home is None:
            return None
        PathFinder.invalidate_caches()
        spec = PathFinder.find_spec(name, path or [str(self.folder / home)])
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FromSource(name, spec.loader.path)
        if spec and spec.submodule_search_locations:  # Or it would follow sys.path as that changes.
            spec.submodule_search_locations = list(spec.submodule_search_locations)
        return spec

    @property
    def _path_entry(self) -> str:
        """With a final slash, to tell it from the same folder put there by someone else."""
        return f"{self.folder}/"

    def _swap_modules(self) -> None:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._homes]
        taken_out = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(self._set_aside)
        self._set_aside = taken_out


class _FromSource(SourceFileLoader):
    """Python would trust its saved bytecode after an edit that was made in the same second."""

    def get_code(self, name: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)
