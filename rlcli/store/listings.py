"""The two files of a run that list every seed for people to read: seeds.csv and paths.json."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from rlcli.mdp.paths import with_names
from rlcli.store.run import Run

_ROWS_AT_ONCE = 4096


def write_seeds(run: Run, metrics: list[str]) -> None:
    columns = ["seed", *metrics]
    with (run.path / "seeds.csv").open("w", encoding="utf-8") as file:
        file.write(",".join(columns) + "\n")
        for start in range(0, len(run.scores), _ROWS_AT_ONCE):
            chunk = run.scores[start : start + _ROWS_AT_ONCE]
            cells = [
                map(repr, chunk[name].tolist())
                if name in (chunk.dtype.names or ())
                else [""] * len(chunk)
                for name in columns
            ]
            file.write("\n".join(map(",".join, zip(*cells, strict=True))).replace("nan", "") + "\n")


def write_paths(run: Run) -> tuple[int, float]:
    """Also finds the commonest path: the position of its first seed, and its share of the seeds."""
    kind = run.array("paths").dtype

    @lru_cache(maxsize=1024)
    def fields(row: bytes) -> str:
        return json.dumps(with_names(np.frombuffer(row, kind)[0], run.names))[1:]

    shares: Counter[int] = Counter()
    first_with: dict[int, int] = {}
    with (run.path / "paths.json").open("w", encoding="utf-8") as file:
        rows = _rows(run, kind.itemsize)
        for position, (seed, row) in enumerate(zip(run.seeds.tolist(), rows, strict=True)):
            shares[first_with.setdefault(hash(row), position)] += 1
            file.write((",\n" if position else "[\n") + f'{{"seed": {seed}, {fields(row)}')
        file.write("\n]\n")
    usual, count = shares.most_common(1)[0]
    return usual, count / len(run.seeds)


def _rows(run: Run, size: int) -> Iterator[bytes]:
    """Read piece by piece: a memory map would count the whole file as memory in use."""
    with (run.path / "paths.npy").open("rb") as file:
        file.seek(-size * len(run.seeds), 2)
        while row := file.read(size):
            yield row
