"""`initial_q` as a table: from a file, an array or a saved run."""

from pathlib import Path
from typing import Any

import numpy as np

from rlcli.errors import InputError, logger
from rlcli.mdp.model import Flags, Floats
from rlcli.mdp.names import Names
from rlcli.mdp.policy import Policy
from rlcli.running.given import Given, from_array, read_given
from rlcli.running.policies import Translation
from rlcli.store import groups

_LARGEST = 1e100  # Past this, a fit marks an action that it must never take.


def first_tables(source: str | list[Any], names: Names, allowed: Flags, acting: Flags) -> Floats:
    """[seed, row, action]. `acting` marks the rows whose values matter."""
    tables: Given
    if isinstance(source, list):
        tables = from_array(source, allowed)
    elif Path(source).is_dir():
        run, *others = groups.featured_runs(groups.load_run(source))
        if others:
            raise InputError(f"{source} holds several runs. Give one, such as {run.path}.")
        translation = Translation.between(run.names, names, source)
        tables = np.array([translation.table(q, np.nan) for q in run.q_tables])
    elif Path(source).exists():
        tables = read_given(Path(source), names, allowed)
    else:
        raise InputError(f"'{source}' is no number, and there is no such Q-table or run.")
    if isinstance(tables, Policy):
        raise InputError("this is a policy. Give a value for each state and action.")
    is_known = np.abs(tables) < _LARGEST
    if missing := int((~is_known.all(axis=0) & allowed & acting[:, None]).sum()):
        logger.warning(
            f"initial_q has no value for {missing:,} state-action pairs. They start at 0."
        )
    return np.where(is_known, tables, 0.0)
