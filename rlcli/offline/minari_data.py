"""A Minari data set on disk, as a table of transitions."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rlcli.errors import InputError
from rlcli.formats.cells import Table


def minari_table(folder: Path) -> Table:
    data = folder if (folder / "metadata.json").exists() else folder / "data"
    if not (data / "metadata.json").exists():
        raise InputError(
            f"{folder} is a folder, but not a Minari data set: it has no data/metadata.json."
        )
    try:
        import minari
    except ImportError:
        raise InputError(
            "reading Minari needs its extra: in rlcli's folder, pip install '.[minari]'."
        ) from None
    parts: dict[str, list[Any]] = {}
    try:
        for episode in minari.MinariDataset(data).iterate_episodes():
            seen = _labels(episode.observations, "observations")  # One more than there are actions.
            columns = {
                "state": seen[:-1],
                "action": _labels(episode.actions, "actions"),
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


def _labels(values: Any, what: str) -> Any:
    """Named as a live environment's states are: 7, or (20, 10, 0)."""
    columns = _columns(values)
    if any(column.dtype.kind not in "iub" for column in columns):
        raise InputError(f"its {what} are not discrete.")
    if len(columns) == 1:
        return columns[0].astype(np.int64)
    return np.array(
        [f"({', '.join(map(str, row))})" for row in np.column_stack(columns).astype(int).tolist()]
    )


def _columns(values: Any) -> list[Any]:
    if isinstance(values, dict):
        values = tuple(values[key] for key in sorted(values))
    if isinstance(values, tuple | list):
        return [column for part in values for column in _columns(part)]
    return list(np.asarray(values).reshape(len(values), -1).T)
