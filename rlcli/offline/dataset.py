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
_LEAST_PROPENSITY = 1e-100  # so that no sum of inverses overflows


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
    chosen_columns: dict[str, list[str]]  # the headings that the user named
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
    is_confounded: bool = False  # the propensities foretell outcomes that the state does not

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

    @property
    def inverse_propensity(self) -> Floats | None:
        return None if self.propensity is None else 1 / self.propensity.clip(_LEAST_PROPENSITY)

    @cached_property
    def weight(self) -> Floats | None:
        """How much each row counts within its pair: 1 / propensity, scaled to a mean of 1.

        Whoever acted may have known more than the state shows, and given an action mostly to the
        hard cases. These weights undo that. None where the log shows no sign of it.
        """
        if not self.is_confounded or (inverse := self.inverse_propensity) is None:
            return None
        means = np.bincount(self.pair, inverse)[self.pair] / self.counts.ravel()[self.pair]
        return np.asarray(inverse / means)

    @cached_property
    def unweighted(self) -> "Dataset":
        """With every row counting once, which shows what the logged behaviour itself got."""
        return self if self.weight is None else replace(self, propensity=None)

    def by_pair(self, values: Floats | Flags) -> Floats:
        """[pair]: the weighted sum of a value for each row."""
        weighted = values if self.weight is None else values * self.weight
        return np.asarray(np.bincount(self.pair, weighted, self.counts.size), float)

    @cached_property
    def mean_reward(self) -> Floats:
        """[pair]"""
        return self.by_pair(self.reward) / np.maximum(self.counts.ravel(), 1)

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same rows, in any order and under any labels."""
        figures = np.sort([self.counts.ravel(), self.unweighted.mean_reward]).astype(np.float32)
        return f"{zlib.crc32(figures.data):08x}"

    @cached_property
    def start(self) -> Floats:
        """The share of the episodes that begin in each state. Failing any, the first row's."""
        firsts = self.state[self.begins] if self.begins.any() else self.state[:1]
        starts = np.bincount(firsts, minlength=len(self.names.states))
        return np.asarray(starts / starts.sum())

    @cached_property
    def acted(self) -> Flags:
        """The states that were acted from."""
        return np.asarray(self.counts.any(axis=1))

    @cached_property
    def censored(self) -> Flags:
        """Rows with no ending and no next state, where other rows of their pair show one."""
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
        # Rows with the same pair, next state and flags are one outcome.
        rows = self.pair * n_states
        rows += self.next_state
        rows <<= 2
        rows += self.terminated + 2 * self.unexplored.view(np.int8)
        kept = ~self.censored if self.censored.any() else slice(None)
        counts: Floats | Ints
        if self.weight is None:
            outcome, counts = np.unique(rows[kept], return_counts=True)
        else:
            outcome, places = np.unique(rows[kept], return_inverse=True)
            counts = np.asarray(np.bincount(places, self.weight[kept]))
        (pair, next_state), terminated = np.divmod(outcome >> 2, n_states), outcome & 1 > 0
        if self.censored.any():
            # To leave them out would make endings look likelier. They go on as the others did.
            shown = np.bincount(pair, counts * ~terminated, len(tries))
            more = self.by_pair(self.censored) / np.where(shown > 0, shown, 1)
            counts = counts * (1 + ~terminated * more[pair])
        return Outcomes(pair, counts / tries[pair], next_state, terminated, outcome & 2 > 0)
