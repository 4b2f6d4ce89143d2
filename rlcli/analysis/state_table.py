"""What a result holds for each state, whether it was learned, fitted to a log or solved."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from rlcli.analysis.seed_view import SeedView
from rlcli.analysis.variables import variables_of
from rlcli.mdp.model import Flags, Floats, Ints
from rlcli.mdp.names import Grid, Labels, Names, Variable


@dataclass(frozen=True, eq=False)
class StateTable:
    label: str
    source: Literal["learned", "fitted", "cloned", "exact"]
    names: Names
    rows: Labels
    known: Flags  # the rows that were acted from, or of an exact table all but the endings
    values: Floats
    q: Floats | None = None  # [row, action]; -inf for an illegal action
    # [row, action]: the chances of a policy, or equal shares for the best actions. None where the
    # policy was given and only its values were sought.
    policy: Floats | None = None
    rule: Literal["greedy", "own", "best"] = "greedy"
    visits: Ints | None = None
    seed: SeedView | None = None
    legal: Flags | None = None  # [row, action], where a legal action can have a Q of -inf too
    quantity: str = ""  # what `values` are, if not what `source` implies

    @classmethod
    def of_seed(cls, view: SeedView) -> "StateTable":
        run, q = view.run, view.q
        if run.solves:
            return cls._of_solver(view)
        visits = np.asarray(run.visits[view.position], np.int64)
        is_clone = run.kind == "fit" and run.label == "clone"
        return cls(
            run.label,
            "cloned" if is_clone else "fitted" if run.kind == "fit" else "learned",
            run.names,
            run.names.rows,
            known=visits > 0,
            values=q.max(axis=1),
            q=None if run.predicts else q,
            policy=None if run.predicts else view.policy.chances[0],
            rule="own" if run.has("policies") else "greedy",
            visits=visits,
            seed=view,
        )

    @classmethod
    def _of_solver(cls, view: SeedView) -> "StateTable":
        run, quantity = view.run, ""
        values, best = (run.array(name)[0] for name in ("values", "best_actions"))
        table = cls.exact(
            run.names, run.label, values, view.q, None if run.predicts else best, run.visits[0] > 0
        )
        if run.has("gains"):
            quantity = "Bias"
        elif run.summary["solution"]["method"] == "backward":
            quantity = "Value after the last sweep"
        return replace(table, rows=run.names.rows, seed=view, quantity=quantity)

    @classmethod
    def exact(
        cls, names: Names, label: str, values: Floats, q: Floats, best: Flags | None, acting: Flags
    ) -> "StateTable":
        """`best` marks the actions that tie for best. It is None for a given policy's values."""
        if best is None:
            return cls(label, "exact", names, names.states, acting, values)
        shares = best / np.maximum(best.sum(axis=1, keepdims=True), 1)
        return cls(label, "exact", names, names.states, acting, values, q, shares, "best")

    @property
    def grid(self) -> Grid | None:
        """The map, if the last part of each row is one of its cells."""
        return self.names.grid if self.rows.axes[-1] == self.names.states.axes[0] else None

    @cached_property
    def variables(self) -> list[Variable]:
        return variables_of(self.rows, self.grid)

    @cached_property
    def has_chances(self) -> bool:
        """Whether its policy draws among actions anywhere."""
        if self.policy is None or self.rule == "best":
            return False
        return bool((np.count_nonzero(self.policy[self.known], axis=1) > 1).any())

    def actions_in(self, row: int) -> list[tuple[int, float]]:
        """Each action that the policy may take and its share, the likeliest first."""
        shares = [] if self.policy is None else self.policy[row].tolist()
        return sorted((each for each in enumerate(shares) if each[1]), key=lambda each: -each[1])

    def name_of(self, row: int) -> str:
        is_state = self.rows is self.names.states
        return self.names.describe(row) if is_state else str(self.rows[row])
