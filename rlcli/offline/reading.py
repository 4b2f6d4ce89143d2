"""From a CSV, Parquet, Minari or DataFrame log to a Dataset."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow

from rlcli import limits
from rlcli.errors import InputError
from rlcli.formats.cells import EMPTY, Codes, Table
from rlcli.formats.headers import Columns, NoSuchHeading
from rlcli.formats.tables import parquet_parts, read_table
from rlcli.jit import in_background
from rlcli.mdp.model import Flags, Floats, Ints
from rlcli.mdp.names import Labels, Names
from rlcli.offline.confounding import is_confounded
from rlcli.offline.dataset import Dataset, Reading
from rlcli.offline.episodes import Timeline, blocks, missing_rows, timeline
from rlcli.offline.minari_data import data_folder, minari_table

_REQUIRED = ("state", "action", "reward")
_OPTIONAL = ("next_state", "terminated", "done", "truncated", "episode", "step", "propensity")
_WHOLE = re.compile(r"-?[0-9]{1,18}")
_FRACTION = re.compile(r"-?[0-9]+[.,][0-9]+")
_LARGEST_REWARD = 1e100  # so that no sum of them overflows
_NO_STATE = -1
# With this many rows, nearly all in a state of their own, the states are measurements.
_MEASURED_ROWS, _MEASURED_ROWS_IF_FRACTIONS = 500, 20
_OUT_OF_ORDER = (
    "this episode ended on an earlier row, so the rows may be out of order, and only their order "
    "tells the next states. Say which heading holds the time, with --column step=HEADING. If the "
    "file's order is right, give --column step= with no heading."
)


def read_dataset(log: Any, columns: Columns | None = None) -> Dataset:
    """`log` is a path or a DataFrame."""
    source = Path(log) if isinstance(log, str | os.PathLike) else log
    dataset = _dataset(_table(source, columns), order_is_given="step" in (columns or {}))
    pyarrow.default_memory_pool().release_unused()  # Arrow would keep room for all that text.
    return replace(dataset, is_confounded=True) if is_confounded(dataset) else dataset


def _dataset(table: Table, order_is_given: bool) -> Dataset:
    # Numbering the states takes as long as all the other columns together.
    named = ("state", "next_state") if "next_state" in table else ("state",)
    numbering = in_background(lambda: table.tuples(*named, optional="next_state"))
    times = timeline(table)
    order: Any = slice(None) if times.order is None else times.order
    actions, (action,) = _numbered(table, "action", *table.tuples("action"), order)
    reward, propensity = _rewards(table)[order], _propensities(table)
    ended, cut = (flags[order] for flags in _flags(table))
    _refuse_measurements(table, *numbering.result())
    states, (state, *given) = _numbered(table, "state", *numbering.result(), order)
    limits.check_model(len(states), len(actions), 0)

    marks_endings = "terminated" in table or "done" in table
    last = np.append(times.first[1:], True)
    if given:
        next_state = given[0]
        may_stop = ended | cut | (last & times.is_labelled)
        _refuse(table, times, (next_state == _NO_STATE) & ~may_stop, "next_state", EMPTY)
    else:
        skips = missing_rows(times, state, action)
        stops = last | ended | cut | np.append(skips[1:], False)
        next_state = np.where(stops, _NO_STATE, np.roll(state, -1))
    has_next = next_state != _NO_STATE
    if not marks_endings:
        acted = np.bincount(state, minlength=len(states)) > 0
        # A lone trajectory just stops. Where there are episodes, each is taken to be whole.
        ended = np.where(has_next, ~acted[next_state], last & times.first[1:].any()) & ~cut

    after_stop = np.append(True, (ended | cut)[:-1])
    follows = ~times.first & ~after_stop & (np.roll(next_state, 1) == state)
    begins = times.first | after_stop if times.is_labelled else ~follows
    gaps, restarts = ~begins & ~follows, begins & ~times.first & times.is_labelled
    assumed = [] if times.is_labelled else ["episode"]
    assumed += [] if order_is_given or "step" in table else ["step"]
    if not given and "step" in assumed:
        _refuse(table, times, restarts, "episode", _OUT_OF_ORDER)
    if times.is_labelled:
        starts_known = "step" in table or not (gaps.any() or restarts.any())
    else:  # However whole episodes are shuffled, they start in the same states.
        starts_known = "step" in table or (ended | cut)[np.append(begins[1:], True)].all()
    reading = Reading(
        marks_endings=marks_endings,
        next_from_rows=not given,
        assumed=assumed,
        starts_known=bool(starts_known),
        gaps=int(gaps.sum()),
        restarts=int(restarts.sum()),
        unused_columns=list(table.unused),
    )
    block = blocks(begins)
    return Dataset(
        table.path,
        Names(states, actions),
        reading,
        table.chosen,
        state,
        action,
        reward,
        np.where(has_next, next_state, state),
        has_next,
        ended,
        begins,
        follows,
        block,
        int(block[-1]) + 1,
        propensity=None if propensity is None else propensity[order],
        position=None if "step" in table else times.order,
    )


def _table(source: Any, columns: Columns | None) -> Table:
    if isinstance(source, Path) and source.is_dir():
        if data_folder(source):
            if columns:
                raise NoSuchHeading(
                    f"{source} is a Minari data set, which has no columns to choose."
                )
            return minari_table(source)
        if not parquet_parts(source):
            raise InputError(
                f"{source} is a folder, but not a Minari data set, and it has no Parquet files."
            )
    table = read_table(source, _REQUIRED, ("cost", *_OPTIONAL), columns, "--column {}=")
    return replace(table, is_collected=True)


def _rewards(table: Table) -> Floats:
    column = "reward" if "reward" in table else "cost"
    amount = table.numbers(column)
    table.refuse(abs(amount) > _LARGEST_REWARD, column, "'{}' is too large. Scale the rewards.")
    return amount if column == "reward" else 0.0 - amount


def _propensities(table: Table) -> Floats | None:
    if "propensity" not in table:
        return None
    chance = table.numbers("propensity")
    cause = "'{}' is not the chance of an action that was taken. Write it above 0 and at most 1."
    table.refuse((chance <= 0) | (chance > 1), "propensity", cause)
    return chance


def _flags(table: Table) -> tuple[Flags, Flags]:
    """The rows that end the task, and those where the record is cut short."""
    terminated, truncated, done = (
        table.flags(name) if name in table else np.zeros(len(table), bool)
        for name in ("terminated", "truncated", "done")
    )
    # `done` is the older word, for an episode that stops for either reason.
    if "terminated" in table:
        return terminated, truncated | (done & ~terminated)
    return done & ~truncated, truncated


def _refuse(table: Table, times: Timeline, wrong: Flags, column: str, cause: str) -> None:
    """`wrong` is for the rows in the timeline's order."""
    if wrong.any():
        rows = np.flatnonzero(wrong) if times.order is None else times.order[wrong]
        table.refuse(np.bincount(rows), column, cause)


def _refuse_measurements(table: Table, tuples: list[tuple[str, ...]], codes: list[Codes]) -> None:
    if len(table) < _MEASURED_ROWS_IF_FRACTIONS or len(tuples) <= 0.9 * len(table):
        return
    acted = [tuples[code] for code in np.flatnonzero(np.bincount(codes[0])).tolist()]
    parts = list(zip(*acted, strict=True))
    finest = max(range(len(parts)), key=lambda place: len(set(parts[place])))
    are_fractions = any(map(_FRACTION.search, parts[finest]))
    if len(acted) > 0.9 * len(table) and (are_fractions or len(table) >= _MEASURED_ROWS):
        heading = (table.parts("state") or [table.headings.get("state", "state")])[finest]
        raise InputError(
            f"{table.path}, column '{heading}': {len(table):,} rows are in {len(acted):,} "
            "different states, so nothing is seen twice. If these are measurements, round them or "
            "cut them into a few bins, such as low, normal and high."
        )


def _numbered(
    table: Table, column: str, tuples: list[tuple[str, ...]], codes: list[Codes], order: Any
) -> tuple[Labels, list[Ints]]:
    """Labels that are all whole numbers go in their own order. Others go as they are met."""
    codes = [each[order] for each in codes]
    kept = [code for code, parts in enumerate(tuples) if any(parts)]
    if all(_WHOLE.fullmatch(part) for code in kept for part in tuples[code]):
        parts = zip(*(tuples[code] for code in kept), strict=True)
        numbers = [list(map(int, part)) for part in parts]
        kept = np.array(kept)[np.lexsort(numbers[::-1])].tolist()
    elif isinstance(order, np.ndarray):
        cells = np.concatenate(codes)
        met = np.full(len(tuples), len(cells))
        np.minimum.at(met, cells, np.arange(len(cells)))
        kept.sort(key=met.tolist().__getitem__)
    place = np.full(len(tuples), _NO_STATE, np.int32)
    place[kept] = np.arange(len(kept))
    labels = Labels.of_text([tuples[code] for code in kept], table.parts(column))
    return labels, [place[each] for each in codes]
