"""The evidence on a run that its notes are drawn from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rlcli.mdp.model import Floats
from rlcli.scoring.facts import Baselines, Facts
from rlcli.scoring.history import mean_of_known
from rlcli.store.run import Run
from rlcli.store.summaries import Note
from rlcli.wording import name_of


def new_note(kind: str, message: str, **settings_to_try: Any) -> Note:
    return {"kind": kind, "message": message, "try": settings_to_try}


@dataclass(frozen=True)
class Evidence:
    """`facts` is what the exact solution says of the problem itself."""

    run: Run
    baselines: Baselines
    facts: Facts

    def column(self, name: str) -> Floats | None:
        scores = self.run.scores
        return scores[name] if name in (scores.dtype.names or ()) else None

    def mean(self, name: str) -> float:
        values = self.column(name)
        return np.nan if values is None else float(mean_of_known(values, axis=0))

    def seeds(self, count: int) -> str:
        """For a sentence: "3 of 100 seeds"."""
        total = len(self.run.scores)
        return f"{count:,} of {total:,} seeds" if total > 1 else "this seed"

    @property
    def is_plug_in(self) -> bool:
        return ".py:" in name_of(self.run.settings["algorithm"])

    @property
    def budget_key(self) -> str:
        return "steps" if "steps" in self.run.settings else "episodes"

    def longer(self, times: int) -> dict[str, int]:
        """The setting for a budget that many times as large."""
        return {self.budget_key: times * self.run.settings[self.budget_key]}

    @property
    def optimism(self) -> dict[str, int]:
        """The setting that draws an agent to what it has not tried, if it can still be raised."""
        return {"initial_q": 1} if self.run.settings.get("initial_q") == 0 else {}

    @property
    def higher_gamma(self) -> float:
        """One that looks ten times as far ahead, and at least 0.99."""
        return round(max(0.99, 1 - (1 - float(self.run.settings["gamma"])) / 10), 12)

    def uses(self, setting: str) -> bool:
        return setting in self.run.settings

    @property
    def cuts_itself(self) -> bool:
        """Whether the environment cuts episodes short, so that a larger `max_steps` is no use."""
        scores, limit = self.run.scores, self.run.settings["max_steps"]
        if self.facts.own_limit:
            return bool(self.facts.own_limit <= limit)
        # There were too few steps for all those episodes to have reached the limit.
        return bool((scores["steps"] / limit < scores["cut"]).any())

    @property
    def first_alpha(self) -> float | None:
        """None for an algorithm with no step size."""
        alpha = self.run.settings.get("alpha")
        return alpha["start"] if isinstance(alpha, dict) else alpha

    @cached_property
    def has_chances(self) -> bool:
        """Whether the agent has a policy of its own that draws among actions."""
        run = self.run
        return run.has("policies") and not np.isin(run.policy_of(0).chances, (0, 1)).all()

    @cached_property
    def unlearned(self) -> bool:
        """Whether a good many seeds are short of the optimum, as far as can be told."""
        if (steps := self.column("steps_to_optimal")) is not None:
            return bool(np.isnan(steps).mean() > 0.25)
        return not self.mean("greedy_success") > 0.95
