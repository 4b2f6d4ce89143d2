"""What a fitted policy is worth: as its log suggests, and in truth if there is an environment."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rlcli.errors import InputError, NoFiniteValue
from rlcli.exact.solver import optimum
from rlcli.mdp.model import MDP, Floats, Ints
from rlcli.mdp.names import Labels
from rlcli.mdp.policy import UNSAID
from rlcli.offline.dataset import Dataset
from rlcli.offline.methods import EmpiricalModel
from rlcli.running.policies import Translation, as_chances, legal_chances
from rlcli.scoring.exact import mean_at_start, start_value


@dataclass(frozen=True, eq=False)
class TrueModel:
    """An environment's model, and where the log's states and actions lie in it."""

    mdp: MDP
    dataset: Dataset
    translation: Translation

    @classmethod
    def of(cls, mdp: MDP, dataset: Dataset) -> "TrueModel":
        """Refuses a log that cannot have come from this environment."""
        translation = Translation.between(dataset.names, mdp.names, dataset.path)
        strangers = dataset.acted & (translation.rows == UNSAID)
        if strangers.any():
            raise InputError(
                f"{dataset.path} acts in a state '{dataset.names.states[int(strangers.argmax())]}'"
                ", and the environment has none of that name. Check --env and its options."
            )
        _refuse_aliases(dataset, "state", dataset.names.states, translation.rows)
        _refuse_aliases(dataset, "action", dataset.names.actions, translation.actions)
        legal_chances(translation.table(dataset.behaviour, 0.0), mdp, dataset.path)
        return cls(mdp, dataset, translation)

    def start_in_log(self) -> Floats | None:
        """The true start over the log's states. None if the log never acts in some start."""
        by_row = np.bincount(self.mdp.row_of, self.mdp.start, len(self.mdp.names.rows))
        start = np.where(self.dataset.acted, by_row[self.translation.rows], 0.0)
        return start if np.count_nonzero(start) == np.count_nonzero(by_row) else None

    def value(self, chances: Floats, gamma: float) -> float | None:
        """The policy acts at random wherever the log never acted."""
        said = self.translation.table(chances * self.dataset.acted[:, None], 0.0)
        at_random = as_chances(np.full(len(said), UNSAID), self.mdp.allowed)
        whole = np.where(said.any(axis=1, keepdims=True), said, at_random)
        return start_value(self.mdp.under(whole[self.mdp.row_of]), gamma)

    def optimal_value(self, gamma: float) -> float | None:
        try:
            return mean_at_start(self.mdp, optimum(self.mdp, gamma).values)
        except NoFiniteValue:
            return None


def _refuse_aliases(dataset: Dataset, kind: str, labels: Labels, places: Ints) -> None:
    first_at: dict[int, int] = {}
    for number, place in enumerate(places.tolist()):
        first = first_at.setdefault(place, number)
        if first != number and place != UNSAID:
            raise InputError(
                f"{dataset.path}: '{labels[first]}' and '{labels[number]}' are the same {kind} "
                "in this environment. Write it in one way."
            )


@dataclass(frozen=True, eq=False)
class Valuation:
    """Values from the start, at γ. None stands for a policy that at γ 1 may never end."""

    empirical: EmpiricalModel
    true_model: TrueModel | None

    @cached_property
    def mdp(self) -> MDP:
        """The fitted model, from the true start if it can be, so that both values are of it."""
        start = self.true_model.start_in_log() if self.true_model else None
        return self.empirical.mdp if start is None else replace(self.empirical.mdp, start=start)

    def of_policy(self, q: Floats, is_optimal: bool) -> dict[str, float | None]:
        """The values of the table's greedy policy."""
        chances = as_chances(q.argmax(axis=1), self.mdp.allowed)
        if is_optimal and self.empirical.gamma < 1:  # Solving the model has already found it.
            estimated: float | None = mean_at_start(self.mdp, self.empirical.best.values)
        else:
            estimated = self._estimated(chances)
        return self._beside_truth(estimated, chances)

    def baselines(self) -> dict[str, Any]:
        """The values of the logged behaviour, and of the true optimum."""
        logged = self.empirical.dataset.behaviour
        baselines = {"logged": self._beside_truth(self._estimated(logged), logged)}
        if self.true_model:
            baselines["optimal"] = {"true": self.true_model.optimal_value(self.empirical.gamma)}
        return baselines

    def _estimated(self, chances: Floats) -> float | None:
        return start_value(self.mdp.under(chances), self.empirical.gamma)

    def _beside_truth(self, estimated: float | None, chances: Floats) -> dict[str, float | None]:
        if self.true_model is None:
            return {"estimated": estimated}
        return {
            "estimated": estimated,
            "true": self.true_model.value(chances, self.empirical.gamma),
        }
