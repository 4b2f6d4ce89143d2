"""Read a user's algorithm: what its methods use, and the slips that show without running it."""

import ast
import builtins
import random
import sys
from collections.abc import Iterator
from inspect import isfunction, ismodule
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from rlcli.errors import InputError
from rlcli.plugins.code import UserCode


class PluginSource:
    """The user's own classes, functions and constants that can be reached from one class."""

    def __init__(self, code: UserCode, cls: type) -> None:
        self.classes: list[type] = []
        self.helpers: list[FunctionType] = []
        self.constants: list[Any] = []
        self._definitions = dict(_definitions(code))
        self._follow(cls)

    def _follow(self, value: Any) -> None:
        if isinstance(value, type) and _is_own_named_tuple(value) and value not in self.classes:
            self.classes.append(value)
            for member in vars(value).values():
                self._read(getattr(member, "__func__", member), is_method=True)
            for base in value.__bases__:
                self._follow(base)
        elif isfunction(value) and value not in self.helpers and self._definition_of(value):
            self.helpers.append(value)
            self._read(value, is_method=False)
        elif hasattr(value, "py_func"):  # The user has compiled this one already.
            self._follow(value.py_func)
        elif isinstance(value, tuple):
            for part in (type(value), *value):
                self._follow(part)
        elif isinstance(value, int | float | str | np.generic | np.ndarray):
            self.constants.append(value)

    def _definition_of(self, function: FunctionType) -> ast.FunctionDef | None:
        code = function.__code__
        return self._definitions.get((Path(code.co_filename), code.co_firstlineno))

    def _read(self, function: Any, is_method: bool) -> None:
        definition = self._definition_of(function) if isfunction(function) else None
        if definition is None:
            return
        self._follow(function.__defaults__)
        self._follow(tuple(cell.cell_contents for cell in function.__closure__ or ()))
        local = _local_names(definition)
        visible = {
            name: value
            for name, value in (vars(builtins) | function.__globals__).items()
            if name not in local
        }
        defined = {*local, *visible, *function.__code__.co_freevars}
        for node in (node for statement in definition.body for node in ast.walk(statement)):
            if not isinstance(node, ast.Name | ast.Attribute):
                continue
            value = _look_up(node, visible)
            if slip := _slip(node, value, defined, is_method):
                file = Path(function.__code__.co_filename).name
                raise InputError(f"{file}, line {node.lineno}: {slip}")
            self._follow(value)


def _is_own_named_tuple(cls: type) -> bool:
    return hasattr(cls, "_fields") and not cls.__module__.startswith("rlcli.")


def _definitions(code: UserCode) -> Iterator[tuple[tuple[Path, int], ast.FunctionDef]]:
    """Each function in the user's files, by the file and first line that its code object gives."""
    folder = Path(str(sys.modules[f"rlcli_user_{code.digest}"].__file__)).parent
    for name, source in code.sources:
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef):
                first = node.decorator_list[0] if node.decorator_list else node
                yield (folder / name, first.lineno), node


def _local_names(definition: ast.FunctionDef) -> set[str]:
    names = set()
    for node in ast.walk(definition):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.add(name)
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
            case ast.FunctionDef() | ast.ClassDef() | ast.ExceptHandler() if node is not definition:
                names.add(node.name or "")
    return names


def _look_up(node: ast.expr, visible: dict[str, Any]) -> Any:
    """What `name` or `module.name` stands for, or None where only running the code could tell."""
    if isinstance(node, ast.Name):
        return visible.get(node.id)
    if isinstance(node, ast.Attribute) and ismodule(owner := _look_up(node.value, visible)):
        return getattr(owner, node.attr, None)
    return None


def _slip(node: ast.expr, value: Any, defined: set[str], is_method: bool) -> str | None:
    if isinstance(getattr(value, "__self__", None), random.Random | np.random.RandomState):
        return (
            f"{ast.unparse(node)} does not follow the run's seeds, so no run could be repeated. "
            "Keep setup.rng in a field, and call its uniform(), below(n) or normal()."
        )
    match node:
        case ast.Name(id=name) if name not in defined:
            return f"the name '{name}' is not defined. For a field, write self.{name}."
        case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store(), attr=name) if is_method:
            return (
                f"a field cannot be assigned to. Make {name} an array in build, such as "
                f"np.zeros(1), and change self.{name}[0]."
            )
    return None
