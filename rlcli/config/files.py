"""The files that settings refer to: maps, models, policies and Python code."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rlcli.agents.registry import built_in_name
from rlcli.envs.files.maps import is_map_file
from rlcli.envs.registry import is_file
from rlcli.options import is_path
from rlcli.plugins.code import UserCode, split_reference

# Given a setting's key and a file that it refers to, the path to write in its place.
Rewrite = Callable[[str, Path], str]


class InputFile(NamedTuple):
    name: str
    content: bytes


def files_from(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings with their relative paths starting from `folder`."""
    return _each_file(settings, lambda _, path: os.path.normpath(folder / path.expanduser()))


def files_seen_from(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The reverse: settings for a config that is to be saved in `folder`."""
    return _each_file(settings, lambda _, path: os.path.relpath(path, folder))


def name_for(thing: Any) -> str:
    """What a config calls an algorithm or an environment that was passed as a Python object."""
    from rlcli.plugins.objects import reference_to

    return built_in_name(thing) or reference_to(thing)


def with_own_copies(
    settings: dict[str, Any], as_read: Mapping[str, InputFile] = {}
) -> tuple[dict[str, Any], dict[str, Path | bytes]]:
    """Settings that refer to copies inside a run folder, and what those copies hold.

    For a key in `as_read`, that file is kept in place of whatever the setting refers to.
    """
    copies: dict[str, Path | bytes] = {}

    def keep(key: str, path: Path) -> str:
        files: Iterable[tuple[str, Path | bytes]]
        if key in as_read:
            files = [as_read[key]]
        elif path.suffix == ".py":
            files = UserCode.read(path, settings[key]).sources
        else:
            files = [(path.name, path)]
        copies.update({f"inputs/{key}/{name}": content for name, content in files})
        return f"inputs/{key}/{path.name}"

    return _each_file(settings | {key: file.name for key, file in as_read.items()}, keep), copies


def _each_file(settings: dict[str, Any], rewrite: Rewrite) -> dict[str, Any]:
    changed = dict(settings)
    for key, value in settings.items():
        if key in ("env", "algorithm"):
            changed[key] = _in_choice(key, value, rewrite)
        elif key in ("policy", "behaviour") and isinstance(value, str | Path):
            word = str(value).lower()
            changed[key] = word if word in ("random", "optimal") else rewrite(key, Path(value))
        elif key == "initial_q" and is_path(value):
            changed[key] = rewrite(key, Path(value))
    return changed


def _in_choice(key: str, choice: Any, rewrite: Rewrite) -> Any:
    """A choice is a name, or a mapping with a name and options."""
    if not isinstance(choice, dict):
        return _in_name(key, choice, rewrite)
    changed = dict(choice)
    for option, value in choice.items():
        if option == "name":
            changed[option] = _in_name(key, value, rewrite)
        elif option in ("map", "desc") and is_map_file(value):
            changed[option] = rewrite(key, Path(value))
    return changed


def _in_name(key: str, name: Any, rewrite: Rewrite) -> Any:
    if not isinstance(name, str):
        return name
    if reference := split_reference(name):
        file, attribute = reference
        return f"{rewrite(key, file)}:{attribute}"
    if key == "env" and is_file(name):
        return rewrite(key, Path(name))
    return name
