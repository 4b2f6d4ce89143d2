"""Write a class from a notebook or a script, with all that it uses, as a Python file of its own."""

import __future__

import ast
import linecache
import symtable
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from inspect import unwrap
from pathlib import Path
from textwrap import dedent
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from rlcli.jit.dependencies import Dependencies
from rlcli.plugins.code import UserCode
from rlcli.plugins.importing import Imports

_LARGEST_ARRAY = 100_000  # numbers
_INCOMPLETE = """\
raise RuntimeError(  # {digest}
    "{name} was passed in Python, and not all that it uses could be saved as source. Pass it again"
)"""


class Transcript(NamedTuple):
    files: dict[str, bytes]  # its own, and those of the user's modules that it imports
    is_whole: bool  # whether running it gives the object again. If not, it says so when it is run.


def transcript(name: str, thing: Any, is_own: Callable[[Any], bool], digest: str) -> Transcript:
    writer = _Writer(is_own)
    writer.define(name, thing)
    imports = sorted(writer.imports, key=lambda line: ("__future__" not in line, line))
    blocks = ["\n".join(imports), *writer.blocks]
    # Its modules are read afresh for the test, since they may have been edited after their import.
    with Imports.put_back():
        if homes := {file.stem: str(file.parent) for file in writer.modules}:
            Imports.activate(Imports(Path(), homes))
        copies = _results(blocks, name)
        is_whole = any(Dependencies(each, is_own).digest == digest for each in copies)
    files: dict[str, bytes] = {}
    if is_whole:
        for file in writer.modules:
            files.update(UserCode.read(file).sources)
    else:
        blocks.insert(1, _INCOMPLETE.format(name=name, digest=digest))
    files[f"{name}.py"] = ("\n\n\n".join(filter(None, blocks)) + "\n").encode()
    return Transcript(files, is_whole)


def _results(blocks: list[str], name: str) -> Iterator[Any]:
    """Run as a script is, whole, and as a cell is, by statements: their bytecode differs."""
    text = "\n".join(blocks)
    flags = __future__.annotations.compiler_flag if "__future__" in blocks[0] else 0
    with suppress(Exception):
        statements = ast.parse(text).body
        for units in ([statements], [[each] for each in statements]):
            names: dict[str, Any] = {"__name__": "__main__"}
            for unit in units:
                exec(compile(ast.Module(unit, []), "<transcript>", "exec", flags), names)
            yield names[name]


class _Writer:
    """Whatever it cannot write, it leaves out."""

    def __init__(self, is_own: Callable[[Any], bool]) -> None:
        self.imports: set[str] = set()
        self.blocks: list[str] = []
        self.modules: list[Path] = []  # the user's own, which are kept as they are
        self._is_own, self._defined = is_own, set[str]()

    def define(self, name: str, value: Any) -> None:
        if name in self._defined:
            return
        self._defined.add(name)
        inner = unwrap(value) if callable(value) else value
        if isinstance(value, ModuleType):
            self._import(name, value)
        elif isinstance(inner, type | FunctionType) and self._is_own(inner):
            self._copy_source(name, inner)
        elif not self._is_own(type(value)) and (place := _where_to_import(value)):
            self.imports.add(f"from {place[0]} import {_as(place[1], name)}")
        elif isinstance(value, np.ndarray | np.generic) and value.size <= _LARGEST_ARRAY:
            self.imports.add("import numpy")
            array = f"numpy.array({_literal(value.tolist())}, {value.dtype.name!r})"
            self.blocks.append(f"{name} = {array}" + "[()]" * isinstance(value, np.generic))
        elif isinstance(value, int | float | str | bytes | tuple | list | dict | set | None):
            self.blocks.append(f"{name} = {_literal(value)}")

    def _import(self, name: str, module: ModuleType) -> None:
        if self._is_own(module):
            file = Path(getattr(module, "__file__", None) or "")
            if file.name != f"{module.__name__}.py":  # It is a package, or a part of one.
                return
            self.modules.append(file)
        self.imports.add(f"import {_as(module.__name__, name)}")

    def _copy_source(self, name: str, definition: Any) -> None:
        members = vars(definition).values() if isinstance(definition, type) else [definition]
        functions = [each for each in map(unwrap, members) if isinstance(each, FunctionType)]
        functions = [each for each in functions if each.__module__ == definition.__module__]
        module = sys.modules.get(definition.__module__)
        names = functions[0].__globals__ if functions else vars(module) if module else {}
        text = _source_of(definition.__name__, functions, names.get("__file__"))
        if text is None:
            return
        if names.get("annotations") is __future__.annotations:
            self.imports.add("from __future__ import annotations")
        for used in _globals_in(symtable.symtable(text, name, "exec")):
            if used in names and not used.startswith("__"):
                self.define(used, names[used])
        self.blocks.append(text)
        if name != definition.__name__:
            self.blocks.append(f"{name} = {definition.__name__}")


def _as(real_name: str, name: str) -> str:
    return name if name == real_name else f"{real_name} as {name}"


def _literal(value: Any) -> str:
    """`...` where it has none."""
    text = repr(value).replace("inf", "1e999") if isinstance(value, float) else repr(value)
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return "..."
    return text


def _where_to_import(value: Any) -> tuple[str, str] | None:
    """A module and a name for something from a library."""
    if isinstance(value, int | float | str | None):
        return None
    for module in ("rlcli.agents", getattr(value, "__module__", "__main__")):
        if module != "__main__" and module in sys.modules:
            for name, each in vars(sys.modules[module]).items():
                if each is value:
                    return module, name
    return None


def _source_of(name: str, functions: list[FunctionType], file: str | None) -> str | None:
    """`inspect.getsource` does not find a class in a cell. Its methods know their lines, and one
    without methods is looked for in its file and then in the cells, latest first."""
    places = [(each.__code__.co_filename, each.__code__.co_firstlineno) for each in functions]
    for each, line in places or [(each, 0) for each in (file or "", *reversed(linecache.cache))]:
        lines = linecache.getlines(each)
        if any(name in text for text in lines):
            with suppress(SyntaxError):
                for node in ast.walk(ast.parse("".join(lines))):
                    if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
                        first = min(part.lineno for part in (node, *node.decorator_list))
                        if not line or first <= line <= (node.end_lineno or first):
                            return dedent("".join(lines[first - 1 : node.end_lineno])).rstrip()
    return None


def _globals_in(scope: symtable.SymbolTable) -> Iterator[str]:
    for symbol in scope.get_symbols():
        if symbol.is_global() and symbol.is_referenced():
            yield symbol.get_name()
    for inner in scope.get_children():
        yield from _globals_in(inner)
