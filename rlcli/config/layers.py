"""Settings come in layers: the command line over the file, over the preset, over the defaults."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rlcli import limits
from rlcli.config.files import name_for
from rlcli.config.merging import Setting, merged
from rlcli.config.numbers import as_meant
from rlcli.config.passed import with_objects_named
from rlcli.config.schema import DEFAULT_EPSILON, Config
from rlcli.config.spelling import as_seeds, proper_key
from rlcli.envs.registry import preset_for
from rlcli.errors import InputError, located, unknown
from rlcli.formats.files import read_bytes
from rlcli.formats.yaml_files import Block, read_yaml
from rlcli.options import explain, option_spelling
from rlcli.plugins.code import run_files_afresh
from rlcli.schedules import SCHEDULES

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | None

RIVALS = {"steps": "episodes", "episodes": "steps"}
_TABLES = (".csv", ".tsv", ".npz", ".npy")


@dataclass(frozen=True)
class Resolved:
    config: Config
    given: dict[str, Setting]  # for each key, the user's setting that counted last
    preset_options: dict[str, Any]  # for whichever algorithm has them
    policy_alpha: float | None  # the preset's α for algorithms with a policy of their own

    def with_settings(self, **settings: object) -> Self:
        """These are not checked again."""
        return replace(self, config=self.config.model_copy(update=settings))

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
            value = as_seeds(written, _as_data(with_objects_named(value, key), key))
        settings[_identity(key)] = Setting(key, value, place, folder)
    # Parts go after wholes, so that `env.slip` may be written before `env`.
    return sorted(settings.values(), key=lambda setting: setting.key.count("."))


def _as_data(value: Any, key: str) -> Any:
    """What a Python caller gave, in the types that a saved config can hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, type):
        return name_for(value)
    if isinstance(value, Mapping):
        return {_as_key(name, key): _as_data(each, key) for name, each in value.items()}
    if isinstance(value, range) and key == "seeds":
        return value
    if isinstance(value, list | tuple | range):
        limits.at_most(limits.SEEDS, len(value), f"values for {key}")
        return [_as_data(each, key) for each in value]
    if not isinstance(value, str | int | float | None):
        kinds = "a file or a DataFrame" if key in ("policy", "behaviour") else "numbers or text"
        raise InputError(
            f"{key}: a {type(value).__name__} cannot be saved with a run. Give {kinds}."
        )
    return value


def _as_key(name: Any, key: str) -> Any:
    data = _as_data(name, key)
    return str(tuple(data)) if isinstance(data, list) else data  # such as a cell, (2, 3)


def _identity(key: str) -> str:
    """`env.Slip` and `env.slip` are one option."""
    head, _, part = key.partition(".")
    return f"{head}.{option_spelling(part)}" if part and head in ("env", "algorithm") else key


def _refuse_clash(key: str, earlier: dict[str, Setting]) -> None:
    if _identity(key) in earlier:
        other, cause = earlier[_identity(key)], f"'{key}' is given twice"
    elif RIVALS.get(key) in earlier:
        other, cause = earlier[RIVALS[key]], "give episodes or steps, not both"
    else:
        return
    where = f" (see {other.place})" if other.place else ""
    raise InputError(f"{cause}{where}.")


def read_config(source: ConfigSource) -> list[Setting]:
    run_files_afresh()  # Every command begins here, and must see any edit to the user's code.
    if source is None or isinstance(source, Mapping):
        return layer(source or {})
    if not isinstance(source, str | os.PathLike):
        kind = type(source).__name__
        raise InputError(f"a config is a dictionary or the path of a YAML file, not a {kind}.")
    path = _config_file(Path(source))
    values = _contents(path)
    if isinstance(values, Block) and "transitions" not in values:
        return layer(values, path)
    if isinstance(values, Block) or path.suffix.lower() in (".txt", *_TABLES):
        raise InputError(
            f"{path} is not a config. For a map or model, use --env {path}. For a policy, use "
            f"`rlcli evaluate {path}`."
        )
    raise InputError(f"{path}: a config is lines of `key: value`, such as `env: cliff`.")


def _config_file(path: Path) -> Path:
    if path.is_dir():
        own, inner = path / "config.yaml", min(path.glob("*/config.yaml"), default=None)
        if inner and not own.exists():
            raise InputError(f"{path} holds several runs. Give one, such as {inner.parent}.")
        return own
    if not path.exists() and not path.suffix:
        near = Path(f"{path}.yaml")
        hint = (
            f"Did you mean {near}?" if near.exists() else f"For an environment, use --env {path}."
        )
        raise InputError(f"there is no config file '{path}'. {hint}")
    return path


def _contents(path: Path) -> Any:
    """None for a table, or a text file with no `key: value` in it."""
    suffix = path.suffix.lower()
    is_map = suffix == ".txt" and b":" not in read_bytes(path, limits.FILE_BYTES)
    return None if is_map or suffix in _TABLES else read_yaml(path)


def resolve(settings: Iterable[Setting]) -> Resolved:
    """Later settings win."""
    settings = list(settings)
    given = {setting.head: setting for setting in settings}
    if "env" not in given:
        raise InputError(
            "say which environment, with `env: cliff` or --env. See `rlcli list envs`."
        )
    env = merged(setting for setting in settings if setting.head == "env")["env"]
    preset = preset_for(env["name"], tiled="tilings" in given and bool(given["tilings"].value))
    options, policy_alpha = preset.pop("options", {}), preset.pop("policy_alpha", None)
    if "horizon" in given and given["horizon"].value:
        preset.pop("max_steps", None)  # It could cut the horizon short.
    if "objective" in given and given["objective"].value == "average":
        preset.pop("horizon", None)  # A task with a horizon has no long run.
    values = as_meant(merged(settings, layer({"epsilon": DEFAULT_EPSILON} | preset)))
    try:
        return Resolved(Config(**values), given, options, policy_alpha)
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
    if isinstance(problem["input"], list) and keys[0] in ("alpha", "gamma", "epsilon"):
        cause += f" To try several values, list them under sweep.{keys[0]} and use `rlcli sweep`."
    joint = " " if cause.startswith(("should", "is ")) else ": "
    message = ".".join(keys) + joint + cause
    place = _place(given, keys[0])
    return InputError(f"{place}: {message}" if place else message)


def _place(given: dict[str, Setting], key: str) -> str:
    return given[key].place if key in given else ""
