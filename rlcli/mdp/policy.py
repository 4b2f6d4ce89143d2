"""A policy: the chance of each action in each state that the agent can tell apart."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlcli.mdp.model import Flags, Floats, Ints

UNSAID = -1


@dataclass(frozen=True, eq=False)
class Policy:
    """One policy for each seed, and so often just one.

    `table` is chances [seed, row, action], or where the policy is a plain choice, the chosen
    actions [seed, row]. A row of zeros, or UNSAID, names no action.
    """

    table: NDArray[Any]
    n_actions: int
    instances: Ints | None = None  # [seed]: which of a stack's instances each acts in

    @classmethod
    def of_choices(cls, actions: ArrayLike, n_actions: int) -> Self:
        return cls(np.atleast_2d(actions), n_actions)

    @classmethod
    def of_chances(cls, chances: Floats) -> Self:
        return cls(chances.reshape(-1, *chances.shape[-2:]), chances.shape[-1])

    @classmethod
    def greedy(cls, q: Floats) -> Self:
        """The first best action in each row of one table, or of one for each seed."""
        return cls.of_choices(q.argmax(axis=-1), q.shape[-1])

    @classmethod
    def uniform(cls, allowed: Flags) -> Self:
        return cls.of_chances(allowed / allowed.sum(axis=1, keepdims=True))

    @classmethod
    def joined(cls, parts: "list[Policy]") -> Self:
        """One after another. They are all plain, or none is."""
        tables = np.concatenate([part.table for part in parts])
        blocks = np.concatenate([part.blocks for part in parts])
        return cls(tables, parts[0].n_actions, None if parts[0].instances is None else blocks)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, seeds: int | slice | Ints) -> Self:
        which = [seeds] if isinstance(seeds, int) else seeds
        instances = None if self.instances is None else self.instances[which]
        return type(self)(self.table[which], self.n_actions, instances)

    def on(self, instances: Ints | None) -> Self:
        """Each in its own instance of a stack. A lone policy acts in all of them."""
        if instances is None:
            return self
        table = np.broadcast_to(self.table, (len(instances), *self.table.shape[1:]))
        return replace(self, table=table, instances=instances)

    @property
    def blocks(self) -> Ints:
        """[seed]: its instance, which is 0 in an ordinary model."""
        return np.zeros(len(self), np.int64) if self.instances is None else self.instances

    @property
    def is_plain(self) -> bool:
        return self.table.ndim == 2

    @property
    def chances(self) -> Floats:
        """[seed, row, action]"""
        if self.is_plain:
            return np.asarray(self.table[..., None] == np.arange(self.n_actions), float)
        return self.table

    @property
    def choices(self) -> Ints:
        """[seed, row]: the likeliest action, or UNSAID."""
        if self.is_plain:
            return self.table
        return np.where(self.is_silent, UNSAID, self.table.argmax(axis=2))

    @property
    def is_silent(self) -> Flags:
        """[seed, row]"""
        return np.asarray(self.table == UNSAID if self.is_plain else ~self.table.any(axis=2))

    def replaced(self, where: Flags, other: "Policy") -> "Policy":
        """With the other policy in charge of some rows."""
        if not where.any():
            return self
        if self.is_plain and other.is_plain:
            return replace(self, table=np.where(where, other.table, self.table))
        return replace(self, table=np.where(where[..., None], other.chances, self.chances))

    def or_random(self, allowed: Flags) -> "Policy":
        """Where it is silent, any legal action."""
        return self.replaced(self.is_silent, Policy.uniform(allowed))
