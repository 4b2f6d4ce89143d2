"""A Minari data set on disk, as a table of transitions."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rlcli.errors import InputError
from rlcli.formats.cells import Table


def data_folder(folder: Path) -> Path | None:
    """Where a Minari data set keeps its episodes. None for any other folder."""
    return next(
        (each for each in (folder, folder / "data") if (each / "metadata.json").exists()), None
    )


def minari_table(folder: Path) -> Table:
    try:
        import minari
    except ImportError:
        raise InputError(
            "reading Minari needs its extra: in rlcli's folder, pip install '.[minari]'."
        ) from None
    parts: dict[str, list[Any]] = {}
    try:
        data = minari.MinariDataset(data_folder(folder))
        for episode in data.iterate_episodes():
            # There is one more observation than there are actions.
            seen = _labels(episode.observations, data.observation_space, "observations")
            columns = {
                "state": seen[:-1],
                "action": _labels(episode.actions, data.action_space, "actions"),
                "reward": episode.rewards.astype(float),
                "next_state": seen[1:],
                "terminated": episode.terminations,
                "truncated": episode.truncations,
                "episode": np.full(len(episode.rewards), episode.id),
            }
            for name, column in columns.items():
                parts.setdefault(name, []).append(column)
    except Exception as error:
        raise InputError(f"cannot read the Minari data set {folder}: {error}") from None
    if not parts:
        raise InputError(f"{folder} holds no episodes.")
    whole = {name: pa.chunked_array([np.concatenate(part)]) for name, part in parts.items()}
    return Table(folder, whole, lambda row: f"step {row + 1}")


def _labels(values: Any, space: Any, what: str) -> Any:
    """Named as a live environment's states are: 7, or (20, 10, 0)."""
    columns = _columns(values, space)
    if any(column.dtype.kind not in "iub" for column in columns):
        raise InputError(f"its {what} are not discrete.")
    if len(columns) == 1:
        return columns[0].astype(np.int64)
    return np.array(
        [f"({', '.join(map(str, row))})" for row in np.column_stack(columns).astype(int).tolist()]
    )


def _columns(values: Any, space: Any) -> list[Any]:
    """In the order of the space's own keys, which the file's need not follow."""
    if isinstance(values, dict | tuple | list):
        keys = space.keys() if isinstance(values, dict) else range(len(values))
        return [column for key in keys for column in _columns(values[key], space[key])]
    return list(np.asarray(values).reshape(len(values), -1).T)
