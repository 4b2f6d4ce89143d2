"""A log of transitions, as arrays."""

import zlib
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np

from rlcli.mdp.model import Flags, Floats, Ints
from rlcli.mdp.names import Names

FEW_SAMPLES = 5


class Reading(TypedDict):
    """What had to be inferred, or was left aside, in reading a log."""

    marks_endings: bool  # if not, `terminated` is inferred
    next_from_rows: bool  # there is no column next_state
    assumed: list[str]  # of episode and step, those that only the order of the rows tells
    starts_known: bool  # if not, they depend on the order of the rows
    gaps: int  # rows that do not follow from the one before them in their episode
    restarts: int  # rows that come after an ending under the same episode label
    unused_columns: list[str]


class Outcomes(NamedTuple):
    """What each logged pair led to, sorted by pair."""

    pair: Ints
    probability: Floats
    next_state: Ints
    terminated: Flags
    unexplored: Flags


@dataclass(frozen=True, eq=False)
class Dataset:
    """A row for each transition, episode by episode. States are numbered by those that occur."""

    path: Path
    names: Names
    reading: Reading
    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints  # a row's own state, where it has none
    has_next: Flags
    terminated: Flags
    begins: Flags  # the first row of each episode
    follows: Flags  # the row carries on from the one before it
    block: Ints  # its episode, or its stretch of a long one: what counts as one sample
    n_blocks: int  # in the whole log
    propensity: Floats | None = None  # the chance that the logged action had
    position: Ints | None = None  # each row's place in the file, if that alone tells the time

    def rows(self, which: Flags) -> "Dataset":
        """These rows alone."""
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        arrays["follows"] = self.follows & np.roll(which, 1)
        kept = {name: a[which] for name, a in arrays.items() if isinstance(a, np.ndarray)}
        return replace(self, **kept)  # type: ignore[arg-type]

    @cached_property
    def pair(self) -> Ints:
        pair = self.state.astype(np.int64)
        pair *= len(self.names.actions)
        pair += self.action
        return pair

    @cached_property
    def counts(self) -> Ints:
        """[state, action]"""
        shape = len(self.names.states), len(self.names.actions)
        return np.bincount(self.pair, minlength=shape[0] * shape[1]).reshape(shape)

    @cached_property
    def behaviour(self) -> Floats:
        """[state, action]: the share of a state's rows that took the action."""
        return np.asarray(self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1))

    @cached_property
    def mean_reward(self) -> Floats:
        """For each pair."""
        tries = self.counts.ravel()
        return np.asarray(np.bincount(self.pair, self.reward, len(tries)) / np.maximum(tries, 1))

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same rows, in any order and under any labels."""
        figures = np.sort([self.counts.ravel(), self.mean_reward]).astype(np.float32)
        return f"{zlib.crc32(figures.data):08x}"

    @cached_property
    def start(self) -> Floats:
        """The share of the episodes that begin in each state. A part of one begins at its top."""
        firsts = self.state[self.begins] if self.begins.any() else self.state[:1]
        starts = np.bincount(firsts, minlength=len(self.names.states))
        return np.asarray(starts / starts.sum())

    @cached_property
    def acted(self) -> Flags:
        """The states that were acted from."""
        return np.asarray(self.counts.any(axis=1))

    @cached_property
    def censored(self) -> Flags:
        """Rows that go on to no known state, though other rows of their pair do."""
        if self.has_next.all():
            return ~self.has_next
        shown = np.zeros(self.counts.size, bool)
        shown[self.pair[self.has_next & ~self.terminated]] = True
        return np.asarray(~self.has_next & ~self.terminated & shown[self.pair])

    @cached_property
    def unexplored(self) -> Flags:
        """Rows that lead, without an ending, to where the log never acts or does not tell."""
        is_known = self.has_next & self.acted[self.next_state]
        return np.asarray(~self.terminated & ~is_known & ~self.censored)

    @cached_property
    def leads_to(self) -> Ints:
        """Each row's next state. One past the states is the unknown, and two past an ending."""
        target, n_states = self.next_state.copy(), len(self.names.states)
        target[self.unexplored], target[self.terminated] = n_states, n_states + 1
        return target

    @cached_property
    def arrivals(self) -> Floats:
        """How many rows lead on to each state that was acted from, and last, to any other."""
        outcomes, n_states = self.outcomes, len(self.names.states)
        rows = self.counts.ravel()[outcomes.pair] * outcomes.probability * ~outcomes.terminated
        target = np.where(outcomes.unexplored, n_states, outcomes.next_state)
        return np.asarray(np.bincount(target, rows, n_states + 1), float)

    @cached_property
    def outcomes(self) -> Outcomes:
        n_states, tries = len(self.names.states), self.counts.ravel()
        # Rows with the same pair, next state and flags are one outcome. Sorting gathers them.
        rows = self.pair * n_states
        rows += self.next_state
        rows <<= 2
        rows += self.terminated + 2 * self.unexplored.view(np.int8)
        rows = rows[~self.censored] if self.censored.any() else rows
        rows.sort()
        firsts = np.flatnonzero(np.append(True, rows[1:] != rows[:-1]))
        counts, outcome = np.diff(firsts, append=len(rows)).astype(float), rows[firsts]
        (pair, next_state), terminated = np.divmod(outcome >> 2, n_states), outcome & 1 > 0
        if self.censored.any():
            # To leave them out would make endings look likelier. They go on as the others did.
            shown = np.bincount(pair, counts * ~terminated, len(tries))
            hidden = np.bincount(self.pair[self.censored], minlength=len(tries))
            counts *= 1 + ~terminated * (hidden / np.maximum(shown, 1))[pair]
        return Outcomes(pair, counts / tries[pair], next_state, terminated, outcome & 2 > 0)
