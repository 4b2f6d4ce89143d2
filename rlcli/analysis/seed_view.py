"""What `show-path` shows of a run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rlcli.mdp.model import Floats, Ints
from rlcli.mdp.paths import visited
from rlcli.mdp.policy import UNSAID, Policy
from rlcli.store.run import Run


@dataclass(frozen=True)
class SeedView:
    """One seed's greedy path and table."""

    run: Run
    position: int
    share: float  # of the seeds whose path is the same

    @classmethod
    def of(cls, run: Run, seed: int | None) -> "SeedView":
        position = run.position_of(seed)
        if seed is None:
            return cls(run, position, run.usual_share)
        paths = run.array("paths")
        rows = paths.view(f"V{paths.itemsize}")  # As plain bytes, to compare whole paths.
        return cls(run, position, float((rows == rows[position]).mean()))

    @property
    def states(self) -> list[int]:
        return visited(self.run.array("paths")[self.position])

    @property
    def q(self) -> Floats:
        return np.asarray(self.run.q_tables[self.position])

    @cached_property
    def policy(self) -> Policy:
        return self.run.policy_of(self.position)

    @cached_property
    def choices(self) -> Ints:
        """The likeliest action in each row."""
        choices = self.policy.choices[0]
        return np.asarray(np.where(choices == UNSAID, self.q.argmax(axis=1), choices))

    def score(self, metric: str) -> float | None:
        if not self.run.metrics.get(metric):
            return None
        return float(self.run.scores[metric][self.position])

    @cached_property
    def summary(self) -> dict[str, Any]:
        path = self.run.greedy_path(self.position)
        figures = {"share": self.share, "success": self.score("greedy_success")}
        return {"seed": int(self.run.seeds[self.position]), **path, **figures}

    def table(self, policy: bool, values: bool, with_q: bool) -> dict[str, Any]:
        actions, q = self.run.names.actions, self.q
        parts: dict[str, Any] = {}
        if policy or values or with_q:
            parts["rows"] = list(self.run.names.rows)
        if policy:
            parts["policy"] = [actions[action] for action in self.choices.tolist()]
            if not self.policy.is_plain:
                parts["chances"] = self.policy.table[0]
        if values:
            parts["values"] = q.max(axis=1)
        if with_q:
            parts |= {"q": q, "q_columns": list(actions)}
        return parts
