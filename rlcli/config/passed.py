"""Environments and tables that are passed in Python. Each becomes a file that a config names."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rlcli.config.files import name_for
from rlcli.errors import located
from rlcli.mdp.model import MDP

_ENVIRONMENTS = ("env", "env.name", "sweep.env", "sweep.env.name")


def with_objects_named(value: Any, key: str) -> Any:
    """A setting with a name in place of each model, table, environment or function."""
    if key in ("policy", "behaviour", "initial_q") and hasattr(value, "to_csv"):  # from pandas
        has_labels = list(value.index) != list(range(len(value)))
        return _file_with(value.to_csv(index=has_labels).encode(), key, ".csv")
    if key in _ENVIRONMENTS:
        if isinstance(value, Mapping) and "R" in value and "name" not in value:
            from rlcli.envs.files.npz_model import array_model

            with located("env"):
                return _file_for(array_model(value))
        if isinstance(value, MDP):
            with located("env"):
                return _file_for(value)
        if hasattr(value, "to_csv"):  # pandas' DataFrame
            return _file_with(value.to_csv(index=any(value.index.names)).encode(), "model", ".csv")
        if callable(value) or (hasattr(value, "step") and not isinstance(value, range)):
            return name_for(value)
    if key in ("env", "sweep", "sweep.env") and isinstance(value, Mapping):
        return {part: with_objects_named(v, f"{key}.{part}") for part, v in value.items()}
    if key in ("sweep.env", "sweep.env.name") and isinstance(value, list | tuple):
        return [with_objects_named(each, key) for each in value]
    return value


def _file_for(mdp: MDP) -> str:
    from rlcli.envs.files import saved_model

    return _file_with(saved_model.as_bytes(mdp), "model", saved_model.SUFFIX)


def _file_with(content: bytes, name: str, suffix: str) -> str:
    digest = hashlib.sha256(content).hexdigest()
    path = Path(_folder().name, digest[:16], f"{name}-{digest[:4]}{suffix}")
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    return str(path)


@cache
def _folder() -> TemporaryDirectory[str]:
    """It lasts as long as the process."""
    return TemporaryDirectory(prefix="rlcli-models-")
