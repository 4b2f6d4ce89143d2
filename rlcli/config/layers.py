"""Settings come in layers: the command line over the file, over the preset, over the defaults."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rlcli.config.merging import Setting, merged
from rlcli.config.schedules import SCHEDULES
from rlcli.config.schema import DEFAULT_EPSILON, Experiment
from rlcli.config.spelling import is_single_seed, proper_key
from rlcli.envs.registry import preset_for
from rlcli.errors import InputError, located, unknown
from rlcli.formats.yaml_files import Block, read_yaml
from rlcli.options import explain

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | None

_RIVALS = {"steps": "episodes", "episodes": "steps"}


@dataclass(frozen=True)
class Resolved:
    experiment: Experiment
    given: dict[str, Setting]  # for each key, the user's setting that counted last
    suggested: dict[str, Any]  # the preset's options, for whichever algorithm has them

    def blame(self, key: str, named: bool = False) -> AbstractContextManager[None]:
        """Errors inside begin with where the key was written, and if `named` with the key."""
        place = _place(self.given, key)
        if named:
            place = f"{place}: {key}" if place else key
        return located(place)


def layer(values: Mapping[Any, Any], file: Path | None = None) -> list[Setting]:
    """The settings from one source, with their keys in our spelling."""
    folder = file.parent if file else Path()
    settings: dict[str, Setting] = {}
    for written, value in values.items():
        line = values.lines.get(written) if isinstance(values, Block) else None
        place = f"{file}, line {line}" if file and line else ""
        with located(place):
            key = proper_key(written)
            _refuse_clash(key, settings)
        if is_single_seed(written) and not isinstance(value, list):
            value = [value]  # `seed: 7` is that seed, where `seeds: 7` is a count.
        settings[key] = Setting(key, value, place, folder)
    # Parts go after wholes, so that `env.slip` may be written before `env`.
    return sorted(settings.values(), key=lambda setting: setting.key.count("."))


def _refuse_clash(key: str, earlier: dict[str, Setting]) -> None:
    if key in earlier:
        other, cause = earlier[key], f"'{key}' is given twice"
    elif _RIVALS.get(key) in earlier:
        other, cause = earlier[_RIVALS[key]], "give episodes or steps, not both"
    else:
        return
    where = f" (see {other.place})" if other.place else ""
    raise InputError(f"{cause}{where}.")


def read_config(source: ConfigSource) -> list[Setting]:
    if source is None or isinstance(source, Mapping):
        return layer(source or {})
    path = Path(source)
    if path.is_dir():
        path /= "config.yaml"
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
    given = {setting.head: setting for setting in settings}
    if "env" not in given:
        raise InputError(
            "say which environment, with `env: cliff` or --env. See `rlcli list envs`."
        )
    env = merged(setting for setting in settings if setting.head == "env")["env"]
    preset = preset_for(env["name"])
    suggested = preset.pop("options", {})
    values = merged([*layer({"epsilon": DEFAULT_EPSILON} | preset), *settings])
    try:
        return Resolved(Experiment(**values), given, suggested)
    except ValidationError as error:
        raise _in_plain_words(error.errors()[0], given) from None


def _in_plain_words(problem: ErrorDetails, given: dict[str, Setting]) -> InputError:
    # Pydantic's path includes the kind of schedule that it tried, which is no key.
    keys = [str(part) for part in problem["loc"] if part not in (*SCHEDULES, "number")]
    if problem["type"] != "union_tag_invalid":
        cause = explain(problem)
    elif schedule := problem["ctx"]["tag"]:
        cause = str(unknown("schedule", schedule, SCHEDULES))
    else:
        cause = f"add `schedule:`, one of {', '.join(SCHEDULES)}."
    joint = " " if cause.startswith(("should", "is ")) else ": "
    message = ".".join(keys) + joint + cause
    place = _place(given, keys[0])
    return InputError(f"{place}: {message}" if place else message)


def _place(given: dict[str, Setting], key: str) -> str:
    return given[key].place if key in given else ""
