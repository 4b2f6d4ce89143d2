"""Laying one setting over those before it, whether it sets a whole value or a part of one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from rlcli.config.files import files_from
from rlcli.config.spelling import as_choice, lower_case, respelt
from rlcli.envs.registry import proper_name
from rlcli.errors import InputError, located
from rlcli.options import key_spelling, name_spelling, option_spelling

# Keys whose parts are free-form, with what a part is set upon if nothing else is there.
_WITH_OPTIONS = {"algorithm": {"name": "qlearning"}, "env": {"name": "grid"}, "sweep": {}}
_NAMING = ("env", "env.name", "env.map", "algorithm", "algorithm.name")
LENGTHS = {"steps", "episodes", "fraction"}  # Giving one of these drops the others.
_RULES = {
    **dict.fromkeys(("epsilongreedy", "εgreedy"), "epsilon-greedy"),
    **dict.fromkeys(("softmax", "boltzmann"), "softmax"),
    "ucb": "ucb",
}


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
    def is_naming(self) -> bool:
        """Whether it says which environment or algorithm, and not just one of its options."""
        return self.key in _NAMING

    @property
    def is_option(self) -> bool:
        return self.head in ("env", "algorithm") and not self.is_naming

    @property
    def where(self) -> str:
        """How a message about it begins."""
        return f"{self.place}: {self.head}" if self.place else self.head


def merged(settings: Iterable[Setting], preset: Iterable[Setting] = ()) -> dict[str, Any]:
    """A value for each key. Later settings win."""
    values: dict[str, Any] = {}
    for setting in [*preset, *_options_after_names(settings)]:
        with located(setting.where):
            value = _new_value(setting, values)
        if setting.head in LENGTHS:
            values = _without_lengths(values)
        values[setting.head] = value
    if "env" in values:
        values["env"]["name"] = proper_name(str(values["env"]["name"]))
    return values


def _options_after_names(settings: Iterable[Setting]) -> list[Setting]:
    """Move an option after the first setting that names its owner, which would otherwise drop it.

    So `env.slip`, in a file with no `env`, goes to the environment that --env names.
    """
    ordered, named = [], set()
    waiting: dict[str, list[Setting]] = {}
    for setting in settings:
        if setting.is_option and setting.head not in named:
            waiting.setdefault(setting.head, []).append(setting)
        else:
            named.add(setting.head)
            ordered += [setting, *waiting.pop(setting.head, [])]
    return ordered + [setting for left in waiting.values() for setting in left]


def _new_value(setting: Setting, so_far: dict[str, Any]) -> Any:
    head, part = setting.head, setting.part
    if not part:
        return files_from(setting.folder, {head: _tidy(head, setting.value)})[head]
    if head in _WITH_OPTIONS:
        return _with_option(so_far, setting)
    return _tidy(head, _with_part(so_far.get(head), part.split("."), setting.value))


def _with_option(so_far: dict[str, Any], setting: Setting) -> dict[str, Any]:
    """The environment, algorithm or grid with one option replaced, however that was spelt."""
    head = setting.head
    if head == "env" and "env" not in so_far and not setting.is_naming:
        raise InputError("say which environment, with `env: cliff` or --env.")
    whole = so_far.get(head) or _WITH_OPTIONS[head]
    if not isinstance(whole, dict):
        raise InputError("give a list of values for each key, such as {alpha: [0.1, 0.5]}.")
    # A grid's own keys are dotted.
    option, *path = [setting.part] if head == "sweep" else setting.part.split(".")
    alike = [key for key in whole if option_spelling(key) == option_spelling(option)]
    others = {key: value for key, value in whole.items() if key not in alike}
    value = _with_part(whole[alike[0]] if alike else None, path, setting.value)
    if option == "name" and not isinstance(value, str):
        raise InputError(f"its name should be text, not {value!r}.")
    changed: dict[str, Any] = files_from(setting.folder, {head: {option: value}})[head]
    return others | changed


def _with_part(whole: Any, path: list[str], value: Any) -> Any:
    """A copy of nested mappings, with `value` at the end of a path of keys."""
    if not path:
        return value
    block = dict(whole) if isinstance(whole, dict) else {}
    if "schedule" in block and path[0] in LENGTHS:
        block = _without_lengths(block)
    # A path is text, but the key that it means may be a number, such as a state.
    texts = {str(getattr(key, "written", key)): key for key in block}
    key = texts.get(path[0], path[0])
    return block | {key: _with_part(block.get(key), path[1:], value)}


def _without_lengths(block: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in block.items() if key not in LENGTHS}


def _tidy(key: str, value: Any) -> Any:
    """A whole value, in the form and spelling that the schema expects."""
    if key == "env":
        return as_choice(value, "environment")
    if key == "algorithm":
        choice = as_choice(value, key)
        if explores := _RULES.get(name_spelling(choice["name"])):
            raise InputError(
                f"{explores} is a way to explore, which goes with an algorithm. Use --set "
                f"exploration={explores}, or in `compare` '{{exploration: {explores}}}'."
            )
        return choice
    if value is None:
        if key in ("episodes", "steps", "max_steps", "seeds"):
            raise InputError("it is empty. Give a number, or leave the key out.")
        return None
    if key == "exploration":
        rule = lower_case(as_choice(value, "exploration rule"))
        return rule | {"name": _RULES.get(name_spelling(rule["name"]), rule["name"])}
    if key in ("starts", "shaping") and isinstance(value, dict):
        return respelt(value, key_spelling)
    if key in ("alpha", "epsilon", "select"):
        return lower_case(value)
    return value
