"""Settings come in layers: the command line over the file, over the preset, over the defaults."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from rlcli.config.files import files_from
from rlcli.config.schedules import SCHEDULES
from rlcli.config.schema import DEFAULT_EPSILON, Experiment
from rlcli.config.spelling import as_choice, is_single_seed, lower_case, proper_key
from rlcli.envs.registry import preset_for, proper_name
from rlcli.errors import InputError, located, unknown
from rlcli.formats.yaml_files import Block, read_yaml
from rlcli.options import explain, key_spelling, name_spelling

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | None

# Keys whose parts are free-form, with what a part is set upon if nothing else is there.
_WITH_OPTIONS = {"algorithm": {"name": "qlearning"}, "env": {"name": "grid"}, "sweep": {}}
_LENGTHS = {"steps", "episodes", "fraction"}  # Giving one of these drops the others.
_RULES = {"epsilongreedy": "epsilon-greedy", "εgreedy": "epsilon-greedy", "boltzmann": "softmax"}


class Setting(NamedTuple):
    key: str  # dotted, if it sets a part of something
    value: Any
    place: str = ""  # where the user wrote it
    folder: Path = Path()  # where its relative paths start


@dataclass(frozen=True)
class Resolved:
    experiment: Experiment
    given: dict[str, Setting]  # for each key, the user's setting that counted last
    suggested: dict[str, Any]  # the preset's options, for whichever algorithm has them

    def blame(self, key: str, named: bool = False) -> AbstractContextManager[None]:
        """Errors inside begin with where the key was written, and if `named` with the key."""
        return located(": ".join(filter(None, (_place(self.given, key), key if named else ""))))


def layer(values: Mapping[Any, Any], file: Path | None = None) -> list[Setting]:
    settings: dict[str, Setting] = {}
    for written, value in values.items():
        line = values.lines.get(written) if isinstance(values, Block) else None
        place = f"{file}, line {line}" if file and line else ""
        with located(place):
            key = proper_key(written)
            rival = {"steps": "episodes", "episodes": "steps"}.get(key)
            if other := settings.get(key) or settings.get(rival or ""):
                where = f" (see {other.place})" if other.place else ""
                cause = (
                    f"'{key}' is given twice"
                    if other.key == key
                    else "give episodes or steps, not both"
                )
                raise InputError(f"{cause}{where}.")
        single = is_single_seed(written) and not isinstance(value, list)
        settings[key] = Setting(
            key, [value] if single else value, place, file.parent if file else Path()
        )
    # Parts go after wholes, so that `env.slip` may be written before `env`.
    return sorted(settings.values(), key=lambda setting: setting.key.count("."))


def read_config(source: ConfigSource) -> list[Setting]:
    if source is None or isinstance(source, Mapping):
        return layer(source or {})
    path = Path(source)
    path = path / "config.yaml" if path.is_dir() else path
    if not path.exists() and not path.suffix:
        raise InputError(f"there is no config file '{path}'. For an environment, use --env {path}.")
    values = read_yaml(path)
    if not isinstance(values, Block):
        raise InputError(f"{path}: a config is lines of `key: value`, such as `env: cliff`.")
    if "transitions" in values:
        raise InputError(
            f"{path} is a model, not a config. Give it as the environment: --env {path}."
        )
    return layer(values, path)


def resolve(settings: Iterable[Setting]) -> Resolved:
    """Later settings win."""
    settings = list(settings)
    given = {setting.key.partition(".")[0]: setting for setting in settings}
    if "env" not in given:
        raise InputError(
            "say which environment, with `env: cliff` or --env. See `rlcli list envs`."
        )
    env = _merged(setting for setting in settings if setting.key.partition(".")[0] == "env")["env"]
    preset = preset_for(env["name"])
    suggested = preset.pop("options", {})
    values = _merged([*layer({"epsilon": DEFAULT_EPSILON} | preset), *settings])
    try:
        return Resolved(Experiment(**values), given, suggested)
    except ValidationError as error:
        problem = error.errors()[0]
    path = [str(part) for part in problem["loc"] if part not in (*SCHEDULES, "number")]
    cause = explain(problem)
    if problem["type"] == "union_tag_invalid":
        tag = problem["ctx"]["tag"]
        cause = (
            str(unknown("schedule", tag, SCHEDULES))
            if tag
            else f"add `schedule:`, one of {', '.join(SCHEDULES)}."
        )
    with located(_place(given, path[0])):
        raise InputError(
            f"{'.'.join(path)}{' ' if cause.startswith(('should', 'is ')) else ': '}{cause}"
        )


def _place(given: dict[str, Setting], key: str) -> str:
    return given[key].place if key in given else ""


def _merged(settings: Iterable[Setting]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value, place, folder in settings:
        head, _, rest = key.partition(".")
        with located(f"{place}: {head}" if place else head):
            if not rest:
                new = files_from(folder, {head: _tidy(head, value)})[head]
            elif head in _WITH_OPTIONS:
                new = _under(values, head, rest) | files_from(folder, {head: {rest: value}})[head]
            else:
                new = _tidy(head, _with_part(values.get(head), rest.split("."), value, head))
        for other in _LENGTHS if head in _LENGTHS else ():
            values.pop(other, None)
        values[head] = new
    if "env" in values:
        values["env"]["name"] = proper_name(str(values["env"]["name"]))
    return values


def _under(values: dict[str, Any], head: str, option: str) -> dict[str, Any]:
    """What one option is set upon, without that option in any spelling."""
    if head == "env" and "env" not in values and option not in ("map", "name"):
        raise InputError("say which environment, with `env: cliff` or --env.")
    whole = values.get(head) or _WITH_OPTIONS[head]
    return {key: value for key, value in whole.items() if key_spelling(key) != key_spelling(option)}


def _with_part(whole: Any, path: list[str], value: Any, head: str) -> Any:
    if not path:
        return value
    block = dict(whole) if isinstance(whole, dict) else {}
    if head in ("alpha", "epsilon") and path[0] in _LENGTHS:
        block = {key: part for key, part in block.items() if key not in _LENGTHS}
    key = next((key for key in block if str(key) == path[0]), path[0])
    return block | {key: _with_part(block.get(key), path[1:], value, head)}


def _tidy(key: str, value: Any) -> Any:
    if value is None and key in ("episodes", "steps", "max_steps", "seeds"):
        raise InputError("it is empty. Give a number, or leave the key out.")
    if value is None and key not in ("env", "algorithm"):
        return None
    if key in ("env", "algorithm"):
        return as_choice(
            os.fspath(value) if isinstance(value, Path) else value,
            "environment" if key == "env" else key,
        )
    if key == "exploration":
        rule = lower_case(as_choice(value, "exploration rule"))
        return rule | {"name": _RULES.get(name_spelling(rule["name"]), rule["name"])}
    if key in ("starts", "shaping") and isinstance(value, dict):
        return {key_spelling(part): each for part, each in value.items()}
    return lower_case(value) if key in ("alpha", "epsilon", "select") else value
