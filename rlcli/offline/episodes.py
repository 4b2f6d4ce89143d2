"""Which of a log's rows make an episode, and in what order."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.formats.cells import Table
from rlcli.mdp.model import Flags, Ints

_FEWEST_BLOCKS = 60
_FEWEST_FOR_A_PACE = 10  # strides
_LEAST_DATE = 100_000  # Steps from here up are times, where 202501 comes right after 202412.


class Timeline(NamedTuple):
    """The rows by episode and step. The flags are for the rows in that order."""

    order: Ints | None  # None if the file has them so
    first: Flags  # the first row under each episode label
    skips: Flags  # the steps jump here
    is_labelled: bool  # if not, nothing but the rows themselves parts the episodes


def timeline(table: Table) -> Timeline:
    is_labelled = "episode" in table
    episode = table.ranks("episode") if is_labelled else np.zeros(len(table), np.int64)
    step = table.times("step") if "step" in table else None
    if step is not None and not is_labelled and _counts_up_again(step):
        episode, is_labelled = np.cumsum(step == step.min()), True

    order = _order(episode, step)
    if order is not None:
        episode, step = episode[order], None if step is None else step[order]
    first = np.append(True, episode[1:] != episode[:-1])
    if step is None:
        return Timeline(order, first, np.zeros(len(first), bool), is_labelled)
    if (repeated := ~first & (np.diff(step, prepend=step[0]) == 0)).any():
        rows = np.arange(len(step)) if order is None else order
        raise _repeated_step(table, *sorted(rows[repeated.argmax() - 1 :][:2].tolist()))
    return Timeline(order, first, _skips(step, first), is_labelled)


def _skips(step: NDArray[Any], first: Flags) -> Flags:
    """Where steps are mostly evenly spaced, a longer stride means that rows are missing."""
    strides = np.diff(step, prepend=step[0])
    usual = 0 if first.all() else np.median(strides[~first])
    even = np.count_nonzero(~first & (abs(strides - usual) <= usual / 5))
    skips = ~first & (strides > 1.5 * usual) & (even > 0.6 * np.count_nonzero(~first))
    is_count = usual == 1 and step.min() < _LEAST_DATE
    if skips.any() and not is_count:  # A time at which no episode has a row may be a weekend.
        times, ends = np.sort(step), step[skips]
        begins = ends - strides[skips]
        skips[skips] = times.searchsorted(begins + usual / 2) < times.searchsorted(ends - usual / 2)
    return np.asarray(skips)


def missing_rows(times: Timeline, state: Ints, action: Ints) -> Flags:
    """The jumps, but for those that are the usual pace into a state, or after an action in one.

    The ill may be seen every other week. To leave out those moves would hide that anyone falls ill.
    """
    skips, strides = times.skips.copy(), ~times.first
    if skips.any():
        before = np.roll(state, 1).astype(np.int64) * (action.max() + 1) + np.roll(action, 1)
        for kind in (state, before):
            jumps, total = np.bincount(kind, times.skips), np.bincount(kind, strides)
            skips &= ~((2 * jumps > total) & (total >= _FEWEST_FOR_A_PACE))[kind]
    return skips


def blocks(begins: Flags) -> Ints:
    """Number the episodes, and cut any that is a large part of the log into stretches."""
    longest = max(1, len(begins) // _FEWEST_BLOCKS)
    firsts, cuts = np.append(np.flatnonzero(begins), len(begins)), begins.copy()
    for long in np.flatnonzero(np.diff(firsts) > longest).tolist():
        cuts[firsts[long] : firsts[long + 1] : longest] = True
    return np.cumsum(cuts, dtype=np.int32) - 1


def _counts_up_again(step: NDArray[Any]) -> bool:
    """Whether the steps go 0, 1, 2, 0, 1, which parts episodes as well as labels would."""
    restarts = step == step.min()
    rises = np.append(False, step[1:] > step[:-1])
    return bool(restarts[1:].any() and (restarts | rises).all())


def _order(episode: Ints, step: NDArray[Any] | None) -> Ints | None:
    is_later = episode[1:] > episode[:-1]
    goes_on = episode[1:] == episode[:-1]
    if (is_later | (goes_on if step is None else goes_on & (step[1:] >= step[:-1]))).all():
        return None
    return np.argsort(episode, kind="stable") if step is None else np.lexsort((step, episode))


def _repeated_step(table: Table, earlier: int, later: int) -> Exception:
    fix = "Delete one of the rows, or number them apart."
    if "episode" not in table:
        fix = "Say which heading tells episodes apart, with --column episode=HEADING."
    return table.error(
        later,
        "step",
        f"{table.where(earlier)} has the same episode and step. {fix} To go by the file's order "
        "instead, give --column step= with no heading.",
    )
