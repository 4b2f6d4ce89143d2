"""The one YAML loader: YAML 1.2 scalars, no repeated keys, line numbers, and limits on size.

PyYAML speaks YAML 1.1, in which 1e-3 is text, 010 is 8, `no` is false and a repeated key wins.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import yaml

from rlcli import limits
from rlcli.errors import InputError
from rlcli.formats.files import read_bytes

if TYPE_CHECKING or yaml.__with_libyaml__:
    from yaml import CSafeDumper as _SafeDumper
    from yaml import CSafeLoader as _SafeLoader
else:
    from yaml import SafeDumper as _SafeDumper
    from yaml import SafeLoader as _SafeLoader

_TAG = "tag:yaml.org,2002:"
_BLANKS = {"null": r"~|null|Null|NULL|", "merge": r"<<"}
_SCALARS = {
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]{1,100}",
    "float": r"[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN)",
}


class Block(dict[Any, Any]):
    """A mapping that remembers the line of each key."""

    lines: dict[Any, int]


class Written:
    """A number that remembers how it was typed: as a name, 1.10 is not 1.1, nor 007 7."""

    written: str


class WrittenInt(Written, int):
    pass


class WrittenFloat(Written, float):
    pass


class _TextLoader(_SafeLoader):
    """Leaves each scalar as it was written, since a name such as 007 is not the number 7."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def block(self, node: yaml.MappingNode) -> Block:
        lines: dict[Any, int] = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(f"line {line}: a key must be a plain name. Put it in quotes.")
            key = "<<" if key_node.tag == _TAG + "merge" else self.construct_object(key_node)
            if key in lines:
                raise InputError(
                    f"line {line}: '{key}' is given twice, here and on line {lines[key]}."
                )
            if _is_folded(value_node, below=key_node.start_mark.line):
                raise InputError(
                    f"line {line}: YAML would join the lines under '{key}' into one. To keep them "
                    f"apart, as the rows of a map, write `{key}: |`."
                )
            lines[key] = line
        block = Block(self.construct_mapping(node, deep=True))
        block.lines = {key: lines.get(key, node.start_mark.line + 1) for key in block}
        return block


def _is_folded(node: yaml.Node, below: int) -> bool:
    """Whether this is text of several lines under a key, and loses its line breaks."""
    if not isinstance(node, yaml.ScalarNode) or node.style == "|":
        return False
    first, last = node.start_mark.line, node.end_mark.line
    return bool(last - first > 2 if node.style == ">" else below < first < last)


class _Loader(_TextLoader):
    def number(self, node: yaml.ScalarNode) -> float:
        """A plain number where printing it gives back what was typed, and else a `Written`."""
        is_whole = node.tag == _TAG + "int"
        value = int(node.value) if is_whole else self.construct_yaml_float(node)
        if str(value) == node.value:
            return value
        number = WrittenInt(value) if is_whole else WrittenFloat(value)
        number.written = node.value
        return number


class _Dumper(_SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, value: str) -> yaml.ScalarNode:
        return self.represent_scalar(_TAG + "str", value, style="|" if "\n" in value else None)


def _resolve(owner: Any, patterns: dict[str, str]) -> None:
    for tag, pattern in patterns.items():
        owner.add_implicit_resolver(_TAG + tag, re.compile(f"(?:{pattern})$"), None)


_TextLoader.add_constructor(_TAG + "map", _TextLoader.block)
_resolve(_TextLoader, _BLANKS)
_Loader.add_constructor(_TAG + "int", _Loader.number)
_Loader.add_constructor(_TAG + "float", _Loader.number)
_resolve(_Loader, _SCALARS)
_Dumper.add_representer(str, _Dumper.text)
_Dumper.add_representer(WrittenInt, _Dumper.represent_int)
_Dumper.add_representer(WrittenFloat, _Dumper.represent_float)
_resolve(_Dumper, _SCALARS)


def read_yaml(path: Path, *, typed: bool = True) -> Any:
    content = read_bytes(path, limits.FILE_BYTES)
    try:
        return parse_yaml(content, typed=typed)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def parse_yaml(content: bytes | str, *, typed: bool = True) -> Any:
    try:
        _check_size(content)
        return yaml.load(content, _Loader if typed else _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        began = error.context_mark.line + 1 if error.context_mark else line
        context = f" ({error.context}, from line {began})" if began != line else ""
        hint = "Check colons, brackets and quotes, and indent with plain spaces: not tabs, nor "
        hint += "the no-break spaces that pasting from a web page can bring."
        raise InputError(f"line {line}: broken YAML: {error.problem}{context}. {hint}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"byte {error.position}: not text. Save the file as UTF-8.") from None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"a value does not fit its !!tag: {error}.") from None


def _check_size(content: bytes | str) -> None:
    """Count without building anything: a few lines of aliases can stand for gigabytes."""
    count = 0
    opened: list[tuple[str | None, int]] = []
    size_of: dict[str | None, int] = {}
    for event in yaml.parse(content, _SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            size_of[event.anchor] = limits.YAML_VALUES  # An alias to itself would never end.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            size_of[anchor] = count - before
        count += size_of.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > limits.YAML_DEPTH or count > limits.YAML_VALUES:
            cause = f"it nests more than {limits.YAML_DEPTH} levels deep"
            if count > limits.YAML_VALUES:
                cause = f"with aliases expanded it holds over {limits.YAML_VALUES:,} values"
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InputError(f"line {line}: {cause}, which is the limit.")


def dump_yaml(settings: dict[str, Any]) -> str:
    style: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "default_flow_style": None}
    return "".join(
        yaml.dump({key: value}, Dumper=_Dumper, **style | _layout(value))
        for key, value in settings.items()
    )


def _layout(value: Any) -> dict[str, Any]:
    """Short mappings and lists go on one line, and a map keeps its rows."""
    has_rows = isinstance(value, dict) and any("\n" in str(item) for item in value.values())
    return {} if isinstance(value, dict | list) and not has_rows else {"default_flow_style": False}
