"""Find the modules and data that a Python file uses from its own folder, without running it."""

import ast
import glob
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from rlcli import limits
from rlcli.errors import InputError
from rlcli.formats.files import read_bytes

# Methods that write to their own path, and functions that write to the path that they are given.
_WRITING_METHODS = {"write_text", "write_bytes", "touch", "unlink", "mkdir"}
_WRITING_FUNCTIONS = re.compile(
    r"save\w*|to_(csv|excel|feather|hdf|json|parquet|pickle)|\w*FileHandler|basicConfig|makedirs"
)
_TAKING_PATHS = {"Path", "join", "joinpath", "with_name", "listdir", "scandir", "open"}
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%\d*[sd]")
_LONGEST_NAME = 200


class Neighbours:
    """A data file counts if the code or an option names it, and the code does not write to it.

    A part of a name that is computed, as in f"level{n}.txt", stands for anything.
    """

    def __init__(self, path: Path, options: Iterable[str] = ()) -> None:
        self.python: dict[Path, bytes] = {}
        self.modules: dict[str, Path] = {}  # the folder that each top-level name is imported from
        self._home = path.parent
        self._folders = [path.parent]  # its own, and those inside it that the code names
        self._names = {glob.escape(option) for option in options}
        self._read(path)

    def data(self) -> set[Path]:
        folders = {*self._folders, *(file.parent for file in self.python)}
        names = filter(_is_inside, self._names)
        files = {file for name in names for folder in folders for file in _matches(folder, name)}
        for folder in self._folders[1:]:  # If none of its files is named, the code may list them.
            if not any(folder in file.parents for file in (*files, *self.python)):
                files.update(_matches(folder, "**/*"))
        return files - self.python.keys()

    def _read(self, file: Path) -> None:
        if file in self.python:
            return
        self.python[file] = read_bytes(file, limits.FILE_BYTES)
        try:
            tree = ast.parse(self.python[file], str(file))
        except (SyntaxError, ValueError) as error:
            line = getattr(error, "lineno", 1)
            raise InputError(f"{file}, line {line}: {error.args[0]}.") from None
        tree.body = [each for each in tree.body if not _is_for_a_script(each)]
        for name, used_as_path in _names_read(tree):
            if used_as_path or "." in name:
                self._names.add(name)
            if used_as_path and _is_inside(name):
                inside = [folder / name for folder in (file.parent, *self._folders)]
                self._folders += sorted(set(filter(Path.is_dir, inside)) - set(self._folders))
        for level, module in _imports(tree):
            parts = module.split(".")
            if level:
                if level < len(file.relative_to(self._home).parts):
                    self._import(file.parents[level - 1], parts)
            # rlcli is no neighbour, even of a file in the root of its checkout.
            elif parts[0] != "rlcli" and self._home / f"{parts[0]}.py" != file:
                for folder in self._folders:
                    if self._import(folder, parts):
                        self.modules[parts[0]] = folder
                        break

    def _import(self, folder: Path, parts: list[str]) -> bool:
        """Read the module or package, through any folders without an __init__.py."""
        for part in parts:
            if (folder / part / "__init__.py").is_file():
                files = sorted((folder / part).rglob("*.py"))
            elif (folder / f"{part}.py").is_file():
                files = [folder / f"{part}.py"]
            else:
                folder /= part
                continue
            for file in files:
                self._read(file)
            return True
        return False


def _is_for_a_script(statement: ast.stmt) -> bool:
    is_if = isinstance(statement, ast.If) and not statement.orelse
    return is_if and ast.unparse(statement).startswith("if __name__ == '__main__':")


def _imports(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Each dotted name that may be a module, after the number of dots that it begins with."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from ((0, alias.name) for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                yield from ((level, f"{module or ''}.{alias.name}".strip(".")) for alias in names)
            case ast.keyword(arg="entry_point", value=ast.Constant(value=str(name))):
                yield 0, name.partition(":")[0]
            case ast.Call(args=[ast.Constant(value=str(name)), *_]):
                if _last_name(node.func) in ("import_module", "__import__"):
                    yield 0, name


def _names_read(tree: ast.AST) -> Iterator[tuple[str, bool]]:
    """Each text as a glob pattern, and whether it stands where a path does."""
    skipped, paths = _written(tree), set[ast.AST]()
    for node in ast.walk(tree):  # Parents come before their children.
        match node:
            case ast.BinOp(op=ast.Div(), right=right):
                paths.add(right)
            case ast.Call(func=function, args=args) if _last_name(function) in _TAKING_PATHS:
                paths.update(args)
        if node not in skipped and (pattern := _pattern(node)) != "*":
            skipped.update(ast.walk(node) if isinstance(node, ast.JoinedStr) else ())
            yield re.sub(r"(?<!/)\*\*+|\*\*+(?!/)", "*", pattern), node in paths


def _pattern(node: ast.AST) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return _PLACEHOLDER.sub("*", text.replace("[", "[[]"))
        case ast.JoinedStr(values=parts):
            return "".join(map(_pattern, parts))
        case ast.BinOp(op=ast.Add(), left=left, right=ast.Constant(value=str()) as right):
            return _pattern(left) + _pattern(right)
    return "*"


def _written(tree: ast.AST) -> set[ast.AST]:
    """The expressions that go into the name of a file that is written, such as a log."""
    values: dict[str, list[ast.expr]] = defaultdict(list)
    waiting: list[ast.expr] = []
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[target], value=value):
                if _last_name(value) != _last_name(target):
                    values[_last_name(target)].append(value)
            case ast.arguments(args=args, defaults=defaults):
                for argument, default in zip(args[::-1], defaults[::-1], strict=False):
                    values[argument.arg].append(default)
            case ast.Call():
                waiting += _targets(node)
    written = set[ast.AST]()
    while waiting:
        for node in set(ast.walk(waiting.pop())) - written:
            written.add(node)
            if len(assigned := values[_last_name(node)]) == 1:
                waiting += assigned
    return written


def _targets(call: ast.Call) -> list[ast.expr]:
    name, given = _last_name(call.func), [*call.args, *(each.value for each in call.keywords)]
    owner = [call.func.value] if isinstance(call.func, ast.Attribute) else []
    if name == "open" and any(re.fullmatch(r"[wax][bt+]*", _pattern(each)) for each in given):
        return owner + given[:1]
    if name in _WRITING_METHODS:
        return owner
    return given[:1] if _WRITING_FUNCTIONS.fullmatch(name) else []


def _last_name(node: ast.AST) -> str:
    """`log`, of `log` and of `self.log`."""
    return getattr(node, "id", None) or getattr(node, "attr", None) or "?"


def _is_inside(name: str) -> bool:
    path = PurePath(name)
    # A pattern without a suffix, such as that of f"{a}.{b}", would match nearly everything.
    is_vague = "*" in name and not path.suffix[1:].isalnum()
    # This leaves out `..`, and files such as .env, which hold secrets.
    is_hidden = any(part.startswith(".") for part in path.parts)
    is_name = name.isprintable() and len(name) <= _LONGEST_NAME and bool(path.parts)
    return is_name and not (is_vague or is_hidden or path.anchor)


def _matches(folder: Path, pattern: str) -> Iterator[Path]:
    for name in glob.glob(pattern, root_dir=folder, recursive=True):  # noqa: PTH207
        if (folder / name).is_file() and "__pycache__" not in name:
            yield folder / name
