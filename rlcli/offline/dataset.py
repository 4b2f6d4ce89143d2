"""A log of transitions, read from CSV, Parquet or Minari."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rlcli import limits
from rlcli.formats.cells import Table
from rlcli.formats.tables import read_table
from rlcli.jit import in_background
from rlcli.model.mdp import Flags, Floats, Ints
from rlcli.model.names import Labels, Names

_REQUIRED = ("state", "action", "reward", "next_state")
_OPTIONAL = ("terminated", "done", "truncated", "episode")
_WHOLE = re.compile(r"-?[0-9]{1,18}")
_LARGEST_REWARD = 1e100  # so that no sum of them overflows


@dataclass(frozen=True, eq=False)
class Dataset:
    """A row for each transition, in the file's order. States are numbered by those that occur."""

    path: Path
    names: Names
    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    terminated: Flags
    begins: Flags  # the first row of each episode
    marks_endings: bool  # if not, `terminated` is inferred

    @cached_property
    def pair(self) -> Ints:
        return self.state.astype(np.int64) * len(self.names.actions) + self.action

    @cached_property
    def counts(self) -> Ints:
        """[state, action]"""
        shape = len(self.names.states), len(self.names.actions)
        return np.bincount(self.pair, minlength=shape[0] * shape[1]).reshape(shape)

    @cached_property
    def acted(self) -> Flags:
        """The states that were acted from."""
        return np.asarray(self.counts.any(axis=1))

    @cached_property
    def unexplored(self) -> Flags:
        """Rows that lead, without an ending, to a state that was never acted from."""
        return np.asarray(~self.terminated & ~self.acted[self.next_state])


def read_dataset(path: Path) -> Dataset:
    if path.is_dir():
        from rlcli.offline.minari_data import minari_table

        table = minari_table(path)
    else:
        table = read_table(path, _REQUIRED, _OPTIONAL)
    # Numbering the states takes as long as all the other columns together.
    numbering = in_background(lambda: _numbered(table, "state", "next_state"))
    actions, (action,) = _numbered(table, "action")
    reward = table.numbers("reward")
    table.refuse(abs(reward) > _LARGEST_REWARD, "reward", "'{}' is too large. Scale the rewards.")

    truncated = table.flags("truncated") if "truncated" in table else np.zeros(len(action), bool)
    states, (state, next_state) = numbering.result()
    limits.check_model(len(states), len(actions), 0)
    if "terminated" in table:
        terminated = table.flags("terminated")
    elif "done" in table:  # The older word, for an episode that stops for either reason.
        terminated = table.flags("done") & ~truncated
    else:
        acted = np.bincount(state, minlength=len(states)) > 0
        terminated = ~acted[next_state] & ~truncated

    if "episode" in table:
        # Labels are numbered as they are met, so a new episode's number beats all before it.
        _, (episode,) = table.labels("episode")
        newest = np.maximum.accumulate(episode)
        breaks = newest[1:] > newest[:-1]
    else:
        breaks = (terminated | truncated)[:-1] | (next_state[:-1] != state[1:])
    return Dataset(
        path,
        Names(Labels.of(states), Labels.of(actions)),
        state,
        action,
        reward,
        next_state,
        terminated,
        begins=np.append(True, breaks),
        marks_endings="terminated" in table or "done" in table,
    )


def _numbered(table: Table, *columns: str) -> tuple[list[str], list[Ints]]:
    """Labels that are all whole numbers go in their own order. Others stay as they were met."""
    labels, codes = table.labels(*columns)
    if not all(map(_WHOLE.fullmatch, labels)):
        _refuse_two_spellings(table, labels, dict(zip(columns, codes, strict=True)))
        return labels, list(codes)
    order = np.argsort([int(label) for label in labels], kind="stable")
    place = np.argsort(order).astype(np.int32)
    return [labels[code] for code in order.tolist()], [place[column] for column in codes]


def _refuse_two_spellings(table: Table, labels: list[str], columns: dict[str, Ints]) -> None:
    """pandas writes 3 as 3.0 in a column with a gap. As two states, they would part every row."""
    known = set(labels)
    for code, label in enumerate(labels):
        whole = label.removesuffix(".0")
        if whole != label and whole in known and _WHOLE.fullmatch(whole):
            cause = f"'{label}' is written '{whole}' elsewhere. Write each label in one way."
            for column, codes in columns.items():
                table.refuse(codes == code, column, cause)
