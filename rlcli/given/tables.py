"""Policies and Q-tables that a user gives as a file or an array, in a problem's numbering."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rlcli.errors import InputError, located, logger
from rlcli.formats.headers import Columns, Wanted
from rlcli.formats.matrices import Matrix, read_matrix, read_npy
from rlcli.mdp.model import Flags, Floats, Ints
from rlcli.mdp.names import Names
from rlcli.mdp.policy import UNSAID, Policy
from rlcli.options import key_spelling

if TYPE_CHECKING:
    from rlcli.formats.cells import Table

ANY = "*"  # in a policy file: every other state, or any legal action
_NEEDED, _OPTIONAL = ("state", "action"), ("probability", "q", "seed")
_ROUNDING = 0.011  # Three chances of 0.33 are thirds.

# Q-tables are [seed, row, action], with NaN where there is no value.
Given = Policy | Floats


def read_given(path: Path, names: Names, allowed: Flags, are_values: bool = False) -> Given:
    if path.suffix.lower() == ".npy":
        array = read_npy(path)
        with located(path):
            return from_array(array, allowed, are_values)
    matrix = None
    if _is_csv(path) and not has_rows(path, names.rows.variable_names):
        with suppress(UnicodeDecodeError):  # `read_rows` explains it.
            matrix = read_matrix(path, *allowed.shape)
    if matrix is None:
        return from_rows(read_rows(path, names), names, allowed)
    with located(path):
        return from_array(_in_order(matrix, names), allowed, are_values)


def from_frame(frame: Any, names: Names, allowed: Flags) -> Given:
    """A DataFrame with a policy file's columns, or pandas' Q-table or Series of actions.

    Labels say which state or action is which, unless they only count from 0.
    """
    if has_rows(frame, names.rows.variable_names):
        return from_rows(read_rows(frame, names), names, allowed)
    rows = _own_labels(frame.index)
    if frame.ndim == 2:
        matrix = Matrix(values=_numbers(frame), rows=rows, columns=_own_labels(frame.columns))
        return from_array(_in_order(matrix, names), allowed)
    if rows is None and frame.dtype.kind in "iuf":
        return from_array(frame, allowed)
    return from_frame({"state": list(map(str, frame.index)), "action": list(frame)}, names, allowed)


def _own_labels(index: Any) -> list[str] | None:
    return None if list(index) == list(range(len(index))) else list(map(str, index))


def has_rows(source: Any, variables: Sequence[str] = ()) -> bool:
    """Whether a file or DataFrame has a row for each state and action, and so is not a grid."""
    return _own_headings(_header(source), variables) is not None


def read_rows(source: Any, names: Names) -> "Table":
    from rlcli.formats.tables import read_table  # Arrow is slow to import.

    columns = _own_headings(_header(source), names.rows.variable_names)
    return read_table(source, _NEEDED, _OPTIONAL, columns)


def _own_headings(header: list[str], variables: Sequence[str]) -> Columns | None:
    """The headings that stand in for `state` and `action`, or None if these head no such rows.

    The state may have a column for each of its variables. If one of the two is still missing, it
    is the only column that is left.
    """
    missing = [name for name in _NEEDED if not Wanted([name]).count_in(header)]
    ours, spelt = Wanted(_NEEDED, _OPTIONAL), set(map(key_spelling, header))
    left = [heading for heading in header if heading.strip() and not ours.count_in([heading])]
    columns = {}
    if "state" in missing and variables and (own := set(map(key_spelling, variables))) <= spelt:
        columns[missing.pop(0)] = list(variables)
        left = [heading for heading in left if key_spelling(heading) not in own]
    elif missing and "action" not in spelt:
        return None
    return columns | {missing[0]: left} if len(missing) == len(left) == 1 else columns


def _header(source: Any) -> list[str]:
    """Of a CSV file or a DataFrame. Empty for anything else."""
    if isinstance(source, Path) and _is_csv(source):
        from rlcli.formats.csv_files import CsvFile  # Arrow is slow to import.

        with suppress(UnicodeDecodeError):  # `read_rows` explains it.
            return list(CsvFile.open(source, Wanted(_NEEDED)).header)
    return list(map(str, source if isinstance(source, Mapping) else getattr(source, "columns", ())))


def _is_csv(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".txt") and path.is_file()


def as_policy(given: Given, allowed: Flags) -> Policy:
    """A Q-table's is greedy among the legal actions, and silent in a row with no value."""
    if isinstance(given, Policy):
        return given
    q = np.where(allowed & ~np.isnan(given), given, -np.inf)
    choices = np.where(np.isneginf(q).all(axis=2), UNSAID, q.argmax(axis=2))
    return Policy(choices, allowed.shape[1])


def from_array(given: Any, allowed: Flags, are_values: bool = False) -> Given:
    """An action for each state, or a Q-table or chances: one, or one for each seed."""
    array, (rows, actions) = _numbers(given), allowed.shape
    if array.shape[-1:] == (actions,) and array.ndim > 1:
        # A table over a tuple of observations has an axis for each part.
        is_one = math.prod(array.shape[:-1]) == rows
        if is_one or (array.ndim == 3 and array.shape[1] == rows and len(array)):
            tables = array.reshape(-1, rows, actions)
            return tables if are_values else _table_or_chances(tables)
    if array.size == rows:
        return _choices(array.ravel(), actions)
    raise InputError(
        f"an array of shape {array.shape} does not fit {rows:,} states and {actions} actions. Give "
        f"a Q-table of shape ({rows}, {actions}), or an action for each state."
    )


def _numbers(given: Any) -> Floats:
    try:
        return np.array(given, float)
    except (TypeError, ValueError):
        raise InputError("an array must hold numbers, as many in each row.") from None


def _choices(numbers: Floats, actions: int) -> Policy:
    if not (is_action := np.isin(numbers, np.arange(actions))).all():
        state = int(is_action.argmin())
        raise InputError(
            f"entry {state} is {numbers[state]:g}, and the actions run from 0 to {actions - 1}."
        )
    return Policy.of_choices(numbers.astype(int), actions)


def _table_or_chances(tables: Floats) -> Given:
    sums = tables.sum(axis=2, keepdims=True)
    are_chances = (tables >= 0).all() and ((sums == 0) | (abs(sums - 1) < 1e-3)).all()
    if not are_chances or np.isin(tables, (0, 1)).all():
        return tables
    logger.info("Its rows sum to 1, so they are taken as the chances of the actions.")
    return Policy.of_chances(tables / np.where(sums, sums, 1))


def _in_order(matrix: Matrix, names: Names) -> Floats:
    values, count = matrix.values, len(names.rows)
    if matrix.rows is None and count > 2 and np.array_equal(values[:, 0], np.arange(count)):
        raise InputError(
            "its first column may be the states or the first action's values. Head a policy with "
            "state,action, or a Q-table with state and each action's name."
        )
    if matrix.rows is None and len(values) != count:
        raise InputError(
            f"a Q-table needs a row for each of the {count:,} states, or a first column that names "
            f"them, and this has {len(values):,} rows. A policy needs the columns state and action."
        )
    if matrix.columns is None and values.shape[1] != len(names.actions):
        raise InputError(f"a Q-table needs a column for each of the {len(names.actions)} actions.")
    rows = _each_once(matrix.rows, lambda label: _row(names, label), "state", count)
    columns = _each_once(matrix.columns, names.action, "action", len(names.actions))
    table = np.full((count, len(names.actions)), np.nan)
    table[np.ix_(rows, columns)] = values
    return table


def _each_once(
    labels: Sequence[str] | None, find: Callable[[str], int], kind: str, count: int
) -> list[int]:
    if labels is None:
        return list(range(count))
    numbers: dict[int, str] = {}
    for label in labels:
        if (number := find(label)) in numbers:
            raise InputError(f"the {kind} '{label}' is there twice.")
        numbers[number] = label
    return list(numbers)


def _row(names: Names, label: str) -> int:
    return names.rows.find(label, "state") if names.observations else names.state(label)


def from_rows(table: "Table", names: Names, allowed: Flags) -> Given:
    rows = _numbered(table, "state", lambda label: _row(names, label))
    actions = _numbered(table, "action", names.action)
    if "q" in table and "probability" in table:
        raise InputError(f"{table.path} has both q and probability. Leave out one of them.")
    if "q" in table:
        table.refuse(rows == UNSAID, "state", "a Q-table names each state.")
        table.refuse(actions == UNSAID, "action", "a Q-table names each action.")
        seeds = table.ranks("seed") if "seed" in table else np.zeros(len(table), int)
        seeds = np.unique(seeds, return_inverse=True)[1]
        tables = np.full((seeds.max() + 1, *allowed.shape), np.nan)
        cells = np.ravel_multi_index((seeds, rows, actions), tables.shape)
        table.refuse(_is_repeat(cells), "action", "this state already has a value for '{}'.")
        tables.flat[cells] = table.numbers("q")
        return tables
    if "seed" in table and np.ptp(table.ranks("seed")):
        raise InputError(f"{table.path} has several seeds, and a policy file holds one policy.")
    return _policy(table, rows, actions, allowed)


def _policy(table: "Table", rows: Ints, actions: Ints, allowed: Flags) -> Policy:
    # UNSAID is -1, so the last row and column of `chances` stand for ANY.
    chances = np.zeros(np.add(allowed.shape, 1))
    is_repeat = _is_repeat(np.ravel_multi_index((rows, actions), chances.shape, mode="wrap"))
    if "probability" in table:
        given = table.numbers("probability")
        table.refuse((given < 0) | (given > 1), "probability", "'{}' is not from 0 to 1.")
        table.refuse(is_repeat, "action", "this state already has a probability for '{}'.")
        sums = np.bincount(rows % len(chances), given, len(chances))[rows]
        table.refuse(abs(sums - 1) > _ROUNDING, "state", "the chances in '{}' do not sum to 1.")
        chances[rows, actions] = given / sums
    else:
        cause = "state '{}' already has another action. To mix them, add a probability column."
        table.refuse(_is_repeat(rows) & ~is_repeat, "state", cause)
        chances[rows, actions] = 1
    is_named = (rows != UNSAID) & (actions != UNSAID) & (chances[rows, actions] > 0)
    cause = "'{}' is not a legal action in this state."
    table.refuse(is_named & ~allowed[rows, actions], "action", cause)

    chances = np.where(chances[:-1].any(axis=1, keepdims=True), chances[:-1], chances[-1])
    policy = Policy.of_chances(chances[:, :-1] + chances[:, -1:] * Policy.uniform(allowed).table[0])
    is_plain = np.isin(policy.table, (0, 1)).all()
    return Policy(policy.choices, policy.n_actions) if is_plain else policy


def _numbered(table: "Table", column: str, find: Callable[[str], int]) -> Ints:
    """Each row's state or action, and UNSAID for ANY."""
    labels, (codes,) = table.labels(column)
    numbers = np.full(len(labels), UNSAID)
    for code, label in enumerate(labels):
        try:
            numbers[code] = find(label)
        except InputError as error:
            if label != ANY:
                raise table.error(int((codes == code).argmax()), column, str(error)) from None
    return numbers[codes]


def _is_repeat(numbers: NDArray[Any]) -> Flags:
    repeats = np.ones(len(numbers), bool)
    repeats[np.unique(numbers, return_index=True)[1]] = False
    return repeats
