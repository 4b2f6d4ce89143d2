"""A log of transitions, read from CSV, Parquet or Minari."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rlcli import limits
from rlcli.formats.tables import read_table
from rlcli.mdp import Flags, Floats, Ints
from rlcli.names import Labels, Names

_WHOLE = re.compile(r"-?\d{1,18}")


@dataclass(frozen=True, eq=False)
class Log:
    """A row for each transition, in the file's order. States are numbered by those that occur."""

    names: Names
    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    terminated: Flags
    begins: Flags  # the first row of each episode
    marks_endings: bool

    @cached_property
    def pair(self) -> Ints:
        return self.state.astype(np.int64) * len(self.names.actions) + self.action

    @cached_property
    def counts(self) -> Ints:
        """[state, action]"""
        shape = len(self.names.states), len(self.names.actions)
        limits.check_model(*shape, 0)
        return np.bincount(self.pair, minlength=shape[0] * shape[1]).reshape(shape)

    @cached_property
    def unexplored(self) -> Flags:
        """Rows that lead, without an ending, to a state that was never acted from."""
        return np.asarray(~self.terminated & (self.counts.sum(axis=1) == 0)[self.next_state])


def read_log(path: Path) -> Log:
    if path.is_dir():
        from rlcli.offline.minari_data import minari_table

        table = minari_table(path)
    else:
        required = ("state", "action", "reward", "next_state")
        table = read_table(path, required, ("terminated", "done", "truncated", "episode"))
    states, (state, next_state) = _in_order(*table.labels("state", "next_state"))
    actions, (action,) = _in_order(*table.labels("action"))
    unmarked = np.zeros(len(state), bool)
    truncated = table.flags("truncated") if "truncated" in table else unmarked
    if "terminated" in table:
        terminated = table.flags("terminated")
    else:  # `done` is the older word, for an episode that stops for either reason.
        terminated = table.flags("done") & ~truncated if "done" in table else unmarked

    if "episode" in table:
        # Labels are numbered as they are met, so a new episode is one that beats all before it.
        newest = np.maximum.accumulate(table.labels("episode")[1][0])
        follows_end = newest[1:] > newest[:-1]
    else:
        follows_end = (terminated | truncated)[:-1] | (next_state[:-1] != state[1:])
    names = Names(Labels.of(states), Labels.of(actions))
    marked = "terminated" in table or "done" in table
    begins = np.append(True, follows_end)
    return Log(
        names, state, action, table.numbers("reward"), next_state, terminated, begins, marked
    )


def _in_order(labels: list[str], columns: Sequence[Ints]) -> tuple[list[str], list[Ints]]:
    """Whole numbers go in their own order. Other labels stay as they were met."""
    if not all(map(_WHOLE.fullmatch, labels)):
        return labels, list(columns)
    order = np.argsort(np.array(list(map(int, labels))), kind="stable")
    place = np.argsort(order).astype(np.int32)
    return [labels[each] for each in order.tolist()], [place[column] for column in columns]
