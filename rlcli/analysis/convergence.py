"""How a solver got to its answer."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from rlcli.analysis.seed_view import SeedView
from rlcli.analysis.state_table import StateTable
from rlcli.mdp.names import Labels
from rlcli.store.run import Run


@dataclass(frozen=True, eq=False)
class Convergence:
    final: StateTable
    method: str
    rounds: NDArray[Any]  # each one's residual, backups and changed
    early: NDArray[Any] | None  # a few rounds' number, values and actions
    actions: Labels  # all of the problem's, even if a given policy was followed

    @classmethod
    def of(cls, run: Run) -> "Convergence":
        early = run.array("early_rounds")[0] if run.has("early_rounds") else None
        return cls(
            StateTable.of_seed(SeedView.of(run, None)),
            run.summary["solution"]["method"],
            run.array("rounds")[0],
            early,
            run.all_actions,
        )

    @property
    def improves_policies(self) -> bool:
        return self.method == "policy"

    def stages(self) -> dict[int, StateTable]:
        """A few early rounds and the last one, by their numbers."""
        stages = {} if self.early is None else {int(e["round"]): self._at(e) for e in self.early}
        if stages and self.final.policy is not None:
            stages[len(self.rounds)] = self.final
        return stages

    def _at(self, early: Any) -> StateTable:
        names, final = replace(self.final.names, actions=self.actions), self.final
        shares = early["actions"] / early["actions"].sum(axis=1, keepdims=True).clip(1)
        values = early["values"]
        return StateTable("", "exact", names, final.rows, final.known, values, None, shares, "best")
