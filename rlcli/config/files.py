"""The files that settings refer to: maps, models, policies and Python code."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rlcli.envs.maps import is_map_file
from rlcli.envs.registry import is_file
from rlcli.formats.user_code import UserCode, split_reference


def files_from(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings with their relative paths starting from `folder`."""
    return _each_file(settings, lambda _, path: os.path.normpath(folder / path.expanduser()))


def files_seen_from(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The reverse: settings for a config that is to be saved in `folder`."""
    return _each_file(settings, lambda _, path: os.path.relpath(path, folder))


def with_own_copies(settings: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Path | bytes]]:
    """Settings that refer to copies inside a run folder, and what those copies hold."""
    copies: dict[str, Path | bytes] = {}

    def copy(key: str, path: Path) -> str:
        if path.suffix == ".py":
            copies.update(
                {f"inputs/{key}/{name}": text for name, text in UserCode.read(path).sources}
            )
        else:
            copies[f"inputs/{key}/{path.name}"] = path
        return f"inputs/{key}/{path.name}"

    return _each_file(settings, copy), copies


def _each_file(settings: dict[str, Any], change: Callable[[str, Path], str]) -> dict[str, Any]:
    def name(key: str, text: Any) -> Any:
        if not isinstance(text, str):
            return text
        if reference := split_reference(text):
            return f"{change(key, reference[0])}:{reference[1]}"
        return change(key, Path(text)) if key == "env" and is_file(text) else text

    def setting(key: str, value: Any) -> Any:
        if key == "policy" and isinstance(value, str | Path):
            named = str(value).lower() in ("random", "optimal")
            return str(value).lower() if named else change(key, Path(value))
        if key not in ("env", "algorithm"):
            return value
        if not isinstance(value, dict):
            return name(key, value)
        return {
            option: name(key, each)
            if option == "name"
            else change(key, Path(each))
            if option in ("map", "desc") and is_map_file(each)
            else each
            for option, each in value.items()
        }

    return {key: setting(key, value) for key, value in settings.items()}
