"""Laying one setting over those before it, whether it sets a whole value or a part of one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from rlcli.config.files import files_from
from rlcli.config.spelling import as_choice, lower_case
from rlcli.envs.registry import proper_name
from rlcli.errors import InputError, located
from rlcli.options import key_spelling, name_spelling

# Keys whose parts are free-form, with what a part is set upon if nothing else is there.
_WITH_OPTIONS = {"algorithm": {"name": "qlearning"}, "env": {"name": "grid"}, "sweep": {}}
_LENGTHS = {"steps", "episodes", "fraction"}  # Giving one of these drops the others.
_RULES = {"epsilongreedy": "epsilon-greedy", "εgreedy": "epsilon-greedy", "boltzmann": "softmax"}


class Setting(NamedTuple):
    key: str  # dotted, if it sets a part of something
    value: Any
    place: str = ""  # where the user wrote it
    folder: Path = Path()  # where its relative paths start

    @property
    def head(self) -> str:
        """`env`, in `env.slip`."""
        return self.key.partition(".")[0]

    @property
    def part(self) -> str:
        """`slip`, in `env.slip`. Empty if it sets the whole."""
        return self.key.partition(".")[2]

    @property
    def where(self) -> str:
        """How a message about it begins."""
        return f"{self.place}: {self.head}" if self.place else self.head


def merged(settings: Iterable[Setting]) -> dict[str, Any]:
    """A value for each key. Later settings win."""
    values: dict[str, Any] = {}
    for setting in settings:
        with located(setting.where):
            value = _new_value(setting, values)
        if setting.head in _LENGTHS:
            values = _without_lengths(values)
        values[setting.head] = value
    if "env" in values:
        values["env"]["name"] = proper_name(str(values["env"]["name"]))
    return values


def _new_value(setting: Setting, so_far: dict[str, Any]) -> Any:
    head, part = setting.head, setting.part
    if not part:
        return files_from(setting.folder, {head: _tidy(head, setting.value)})[head]
    if head in _WITH_OPTIONS:
        others = _other_options(so_far, head, part)
        return others | files_from(setting.folder, {head: {part: setting.value}})[head]
    return _tidy(head, _with_part(so_far.get(head), part.split("."), setting.value, head))


def _other_options(so_far: dict[str, Any], head: str, option: str) -> dict[str, Any]:
    """What one option is set upon, without that option in any spelling."""
    if head == "env" and "env" not in so_far and option not in ("map", "name"):
        raise InputError("say which environment, with `env: cliff` or --env.")
    whole = so_far.get(head) or _WITH_OPTIONS[head]
    return {key: value for key, value in whole.items() if key_spelling(key) != key_spelling(option)}


def _with_part(whole: Any, path: list[str], value: Any, head: str) -> Any:
    """A copy of nested mappings, with `value` at the end of a path of keys."""
    if not path:
        return value
    block = dict(whole) if isinstance(whole, dict) else {}
    if head in ("alpha", "epsilon") and path[0] in _LENGTHS:
        block = _without_lengths(block)
    # A path is text, but the key that it means may be a number, such as a state.
    key = next((key for key in block if str(key) == path[0]), path[0])
    return block | {key: _with_part(block.get(key), path[1:], value, head)}


def _without_lengths(block: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in block.items() if key not in _LENGTHS}


def _tidy(key: str, value: Any) -> Any:
    """A whole value, in the form and spelling that the schema expects."""
    if key in ("env", "algorithm"):
        return as_choice(value, "environment" if key == "env" else key)
    if value is None:
        if key in ("episodes", "steps", "max_steps", "seeds"):
            raise InputError("it is empty. Give a number, or leave the key out.")
        return None
    if key == "exploration":
        rule = lower_case(as_choice(value, "exploration rule"))
        return rule | {"name": _RULES.get(name_spelling(rule["name"]), rule["name"])}
    if key in ("starts", "shaping") and isinstance(value, dict):
        return {key_spelling(part): each for part, each in value.items()}
    if key in ("alpha", "epsilon", "select"):
        return lower_case(value)
    return value
