"""A result as the columns of a data frame: a row for each seed, state or update."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.analysis.seed_view import SeedView
from rlcli.analysis.state_table import StateTable
from rlcli.analysis.variables import NO_PLACE
from rlcli.api.evaluate import Evaluation
from rlcli.api.solution import Solution
from rlcli.api.trace import Trace
from rlcli.store.groups import Group
from rlcli.store.log_summaries import LogEvaluation
from rlcli.store.run import Run
from rlcli.views import solutions
from rlcli.views.report.findings import Result
from rlcli.views.report.unsaved import ESTIMATE_COLUMNS, estimate_rows
from rlcli.wording import brief

Columns = dict[str, Any]


def columns_of(result: Result) -> Columns:
    match result:
        case Group():
            return _of_group(result)
        case Run() if result.kind == "fit" or result.solves:
            return _of_states(StateTable.of_seed(SeedView.of(result, None)))
        case Run() | Evaluation():
            return _of_records(result.scores)
        case LogEvaluation():
            return dict(
                zip(ESTIMATE_COLUMNS, zip(*estimate_rows(result), strict=True), strict=True)
            )
        case Solution():
            return _of_states(solutions.table_of(result))
        case Trace():
            return {key: [each[key] for each in result.updates] for key in result.updates[0]}


def _of_records(records: NDArray[Any]) -> Columns:
    return {name: np.array(records[name]) for name in records.dtype.names or ()}


def _of_group(group: Group) -> Columns:
    """One run's rows after another's, each with its label and a sweep's settings."""
    cells = group.swept
    parts = []
    for run, settings in zip(group.runs, cells, strict=True):
        own = columns_of(run) if run.kind == "fit" else _of_records(run.scores)
        count = len(next(iter(own.values())))
        # `episodes` and `steps` are metrics too.
        swept = {
            f"{key} (setting)" if key in own else key: brief(each)
            if isinstance(each, str)
            else each
            for key, each in settings.items()
        }
        parts.append(
            {key: [each] * count for key, each in {"run": run.label, **swept}.items()} | own
        )
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: [each for part in parts for each in part.get(name, [np.nan] * len(part["run"]))]
        for name in names
    }


def _of_states(table: StateTable) -> Columns:
    rows, actions = np.flatnonzero(table.known), list(table.names.actions)
    columns: Columns = {"state": [table.rows[row] for row in rows.tolist()]}
    numbers: Columns = {"share" if table.source == "cloned" else "value": table.values[rows]}
    if table.policy is not None:
        numbers["action"] = [actions[action] for action in table.policy[rows].argmax(1).tolist()]
    if table.visits is not None:
        numbers["visits"] = table.visits[rows]
    if table.q is not None:
        q = np.where(np.isneginf(table.q[rows]), np.nan, table.q[rows])
        numbers |= {f"q {action}": column for action, column in zip(actions, q.T, strict=True)}
    for name, values, places in table.variables if table.variables[1:] else ():
        heading = f"{name} (state)" if name in columns | numbers else name
        columns[heading] = [None if at == NO_PLACE else values[at] for at in places[rows].tolist()]
    return columns | numbers
