"""What the table holds at first: one number, or Q-tables from a file, an array or a saved run."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.config.files import InputFile
from rlcli.envs.problem import Problem
from rlcli.errors import InputError, logger
from rlcli.given.policies import Translation
from rlcli.given.tables import Given, from_array, read_given
from rlcli.mdp.model import Floats
from rlcli.mdp.policy import Policy
from rlcli.store import groups

_LARGEST = 1e100  # A fit marks an action that it must never take by a value past this.


def first_values(initial_q: float | str | list[Any], problem: Problem) -> Floats:
    """[table, row, action], or [1, 1, 1] for one number."""
    if not isinstance(initial_q, str | list):
        return np.full((1, 1, 1), float(initial_q))
    tables = _tables(initial_q, problem)
    if isinstance(tables, Policy):
        raise InputError("this is a policy. Give a value for each state and action.")
    is_known, matters = np.abs(tables) < _LARGEST, problem.allowed
    if mdp := problem.mdp:
        matters = matters & (np.bincount(mdp.row_of, mdp.acting) > 0)[:, None]
    if missing := int((matters & ~is_known.all(axis=0)).sum()):
        logger.warning(
            f"initial_q has no value for {missing:,} state-action pairs. They start at 0."
        )
    return np.where(is_known, tables, 0.0)


def _tables(source: str | list[Any], problem: Problem) -> Given:
    allowed = problem.allowed
    if isinstance(source, list):
        return from_array(source, allowed, are_values=True)
    if not Path(source).exists():
        raise InputError(f"'{source}' is no number, and there is no such Q-table or run.")
    if not Path(source).is_dir():
        return read_given(Path(source), problem.names, allowed, are_values=True)
    run, *others = groups.featured_runs(groups.load_run(source))
    if others:
        raise InputError(f"{source} holds several runs. Give one, such as {run.path}.")
    translation = Translation.between(run.names, problem.names, source)
    return np.array([translation.table(q, np.nan) for q in run.q_tables])


def as_file(initial_q: str | list[Any], tables: Floats) -> InputFile:
    """For a run to keep the tables that it began from."""
    name, file = "array" if isinstance(initial_q, list) else Path(initial_q).stem, io.BytesIO()
    np.save(file, tables)
    return InputFile(f"{name}.npy", file.getvalue())
