"""What YAML read as a number may be a name: the state 1.10 is not 1.1, nor is 007 the state 7."""

from pathlib import Path
from typing import Any

from rlcli.envs.registry import is_file
from rlcli.formats.yaml_files import Written
from rlcli.options import DOTTED_THOUSANDS, key_spelling


def as_meant(values: dict[str, Any]) -> dict[str, Any]:
    """Merged settings, with the names of states and actions as they were typed."""
    env = values["env"]
    # Only a model file's options are sure to name states. A user's class may want numbers.
    is_model = is_file(env["name"]) and Path(env["name"]).suffix.lower() != ".txt"
    named = {key for key in env if is_model and key_spelling(key) in ("start", "terminal")}
    meant = values | {"env": env | {key: _names(env[key]) for key in named}}
    if isinstance(starts := values.get("starts"), dict):
        meant["starts"] = starts | {
            key: _names(starts[key]) for key in {"train", "eval"} & {*starts}
        }
    if "shaping" in values:
        meant["shaping"] = _keys_as_names(values["shaping"])
    return {key: _plain(value) for key, value in meant.items()}


def _names(value: Any) -> Any:
    """A name, a list of names, or names with their chances."""
    if isinstance(value, list):
        return list(map(_names, value))
    return value.written if isinstance(value, Written) else _keys_as_names(value)


def _keys_as_names(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {_names(key): _keys_as_names(each) for key, each in value.items()}


def _plain(value: Any) -> Any:
    """10.000 alone keeps its text, for the check that refuses it where a whole number is due."""
    if isinstance(value, dict):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, Written) and not DOTTED_THOUSANDS.fullmatch(value.written):
        assert isinstance(value, int | float)
        return int(value) if isinstance(value, int) else float(value)
    return value
