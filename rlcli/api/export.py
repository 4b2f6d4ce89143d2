"""`rlcli export`"""

import math
import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, count, repeat
from pathlib import Path
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.config.seeds import parse_seeds
from rlcli.errors import InputError, located, logger, unknown
from rlcli.formats.files import atomically, refuse_existing
from rlcli.formats.spreadsheet import guarded, write_csv
from rlcli.given.tables import ANY
from rlcli.options import Count, Probability, checked
from rlcli.store import groups
from rlcli.store.groups import Group
from rlcli.store.run import Run

FILE_NAMES = {
    "csv": "q_tables.csv",
    "policy": "policy.csv",
    "episodes": "episodes.csv",
    "curves": "curves.csv",
    "log": "log.csv",
    "hf": "q-learning.pkl",
}
_EPISODES_AT_ONCE = 2**16

Rows = Iterator[tuple[Any, ...]]


def export(
    run: str | os.PathLike[str] | Run | Group | None,
    format: str,
    /,
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    epsilon: float | None = None,
    episodes: int | None = None,
    reset_seeds: Any = None,
    force: bool = False,
) -> list[Path]:
    """Write a run in another form, and return the files: one for each run of a comparison.

    `policy`, `log` and `hf` are for one seed, by default the one that `show-path` draws.
    A `log` has `episodes` (1000), in which a random action has the chance `epsilon` (0.1).
    `reset_seeds` are those that the course is to grade an `hf` file on.
    """
    format = format.lower()
    if format not in FILE_NAMES:
        raise unknown("format", format, FILE_NAMES)
    for name, value in (("epsilon", epsilon), ("episodes", episodes)):
        if value is not None and format != "log":
            logger.warning(f"{name} has no effect, since only a log is played.")
    with located("epsilon"):
        epsilon = float(checked(Probability, 0.1 if epsilon is None else epsilon))
    with located("episodes"):
        episodes = int(checked(Count, 1000 if episodes is None else episodes))
        limits.at_most(limits.EPISODES, episodes, "episodes")
    with located("reset seeds"):
        if reset_seeds is not None and format != "hf":
            raise InputError(f"only an hf file holds them, and this is {format}.")
        resets = () if reset_seeds is None else parse_seeds(reset_seeds, may_repeat=True)
    result = run if isinstance(run, Run | Group) else groups.load_run(run)
    runs = groups.featured_runs(result)
    files = _free_files(Path(out or FILE_NAMES[format]), runs, force)

    with ExitStack() as drafts:  # No file appears unless all can be written.
        for each, file in zip(runs, files, strict=True):
            draft = drafts.enter_context(atomically(file))
            _write(draft, each, format, seed, epsilon, episodes, resets)
    if result.kind == "sweep":
        winners = "; ".join(f"{each.path.name} is {each.title}" for each in runs)
        logger.info(f"Only a sweep's winners are exported: {winners}. For a cell, give its folder.")
    return files


def _free_files(out: Path, runs: list[Run], force: bool) -> list[Path]:
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is a folder or a device. Give --out the name of a file.")
    if out.suffix.lower() in (".gz", ".parquet", ".pq", ".xlsx"):
        raise InputError(
            f"--out {out}: export does not write {out.suffix} files. Drop that ending."
        )
    files = [out.with_stem(f"{out.stem}-{run.path.name}") for run in runs] if runs[1:] else [out]
    for file in files:
        refuse_existing(file, force)
    return files


def _write(
    file: Path,
    run: Run,
    format: str,
    seed: int | None,
    epsilon: float,
    episodes: int,
    reset_seeds: Sequence[int],
) -> None:
    if run.predicts and format not in ("csv", "episodes", "curves"):
        raise InputError(
            f"{run.path} learned the values of a given policy, not a policy. Export it as csv, "
            "episodes or curves."
        )
    if run.has("weights") and format == "policy":
        raise InputError(
            f"{run.path} has tilings, so its policy is not one action for each cell. Export it as "
            "csv for the values at the cells' centres, or read weights.npy."
        )
    one = run.position_of(seed)
    positions = range(len(run.seeds)) if seed is None else [one]
    # The last two formats need Numba and Gymnasium, which the others should not wait for.
    if format == "csv":
        write_csv(file, ("seed", "state", "action", "q"), _values(run, positions))
    elif format == "policy":
        write_csv(file, *_policy(run, one))
    elif format == "episodes":
        write_csv(file, ("seed", "episode", "return", "length"), _episodes(run, positions))
    elif format == "curves":
        write_csv(file, ("curve", "seed", "unit", "time", "value"), _curves(run, positions))
    elif format == "log":
        from rlcli.exports.played_log import COLUMNS, played_rows

        write_csv(file, COLUMNS, played_rows(run, one, epsilon, episodes))
    else:
        from rlcli.exports.hugging_face import course_model

        file.write_bytes(pickle.dumps(course_model(run, one, reset_seeds), protocol=4))


def _values(run: Run, positions: Sequence[int]) -> Rows:
    """Illegal actions are left out, and so is whatever a fit's log never tried."""
    states, actions = guarded(run.names.rows), guarded(run.names.actions)
    for position in positions:
        q = run.q_tables[position]
        listed = ~np.isneginf(q)
        if run.kind == "fit":
            listed[run.visits[position] == 0] = False
        rows, columns = np.nonzero(listed)
        seed = int(run.seeds[position])
        yield from zip(repeat(seed), states[rows], actions[columns], q[listed].tolist())


def _policy(run: Run, position: int) -> tuple[tuple[str, ...], Rows]:
    """The headings and rows. A fit takes any legal action where it names none."""
    states, actions = guarded(run.names.rows), guarded(run.names.actions)
    policy, mdp = run.policy_of(position), run.model()
    rows = np.unique(mdp.row_of[mdp.acting]) if mdp else np.arange(len(states))
    rows = rows[~policy.is_silent[0, rows]]
    elsewhere = [(ANY, ANY)] if run.kind == "fit" else []
    if policy.is_plain:
        chosen = zip(states[rows], actions[policy.choices[0, rows]], strict=True)
        return ("state", "action"), chain(chosen, elsewhere)
    chances = policy.chances[0, rows]
    at, taken = np.nonzero(chances)
    mixed = zip(states[rows[at]], actions[taken], chances[at, taken].tolist(), strict=True)
    return ("state", "action", "probability"), chain(mixed, [(*each, 1) for each in elsewhere])


def _curves(run: Run, positions: Sequence[int]) -> Rows:
    history = run.history(positions[-1] + 1)
    for name, kind in run.curve_kinds.items():
        if curve := kind.of(history):
            for position in positions:
                whose = name, int(run.seeds[position]), curve.unit
                points = zip(curve.time.tolist(), curve.values[position].tolist(), strict=True)
                yield from ((*whose, *point) for point in points if not math.isnan(point[1]))


def _episodes(run: Run, positions: Sequence[int]) -> Rows:
    for position in positions:
        seed, episodes = int(run.seeds[position]), run.episodes_of(position)
        for start in range(0, len(episodes), _EPISODES_AT_ONCE):
            part = episodes[start : start + _EPISODES_AT_ONCE]
            returns, lengths = part["reward"].tolist(), part["length"].tolist()
            yield from zip(repeat(seed), count(start + 1), returns, lengths)
