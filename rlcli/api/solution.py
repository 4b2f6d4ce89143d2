"""What `solve` returns."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.api.train import Folder
from rlcli.compute.pools import Compute
from rlcli.config.layers import Resolved
from rlcli.diagnosis.assurance import assurance
from rlcli.errors import InputError
from rlcli.exact.methods import Solver, Timed
from rlcli.exact.solver import Optimum
from rlcli.jobs.preparation import JobBuilder
from rlcli.mdp.model import MDP, Floats, Ints
from rlcli.mdp.names import Label
from rlcli.running import runner
from rlcli.scoring.exact import mean_at_start
from rlcli.shown import Shown
from rlcli.store import folders
from rlcli.store.folders import strict_json
from rlcli.store.run import Run
from rlcli.wording import number

SOLVER_OF_METHOD = {
    "value": "value-iteration",
    "policy": "policy-iteration",
    "modified": "modified-policy-iteration",
}


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Shown):
    mdp: MDP
    title: str
    settings: dict[str, Any]
    choices: MDP  # the model with all its actions, where `mdp` follows a given policy
    solver: Solver
    found: Timed
    resolved: Resolved
    path: Path | None = None  # where `solve` saved it

    def save(self, out: Folder = None) -> Run:
        """As a run, which `show-path`, `report`, `evaluate` and `export` take."""
        target, builder = folders.unused(out), JobBuilder()
        plan = builder.draft(self.resolved.with_settings(algorithm=self._as_algorithm()))
        config = plan.config
        assert plan.problem.mdp is not None
        if not config.horizon and plan.problem.mdp.fingerprint != self.mdp.fingerprint:
            raise InputError(f"{self.title} has changed since it was solved. Solve it again.")
        runner.check_size([plan], target)
        # With a horizon, a run's policy goes by the steps left too, and that is another model.
        job = builder.complete(plan, None if config.horizon else self.found)
        return runner.run_job(job, Compute(workers=1), target)

    def _as_algorithm(self) -> dict[str, Any]:
        """What a config calls the way that it was solved."""
        solver = self.solver
        method = "value" if solver.sweeps else solver.method
        options = {"tolerance": solver.tolerance, "sweeps": solver.sweeps}
        if self.follows_policy:
            return {"name": "policy-evaluation", "method": method, **options}
        if method == "auto" and self.gains is not None:
            method = "value"
        name = SOLVER_OF_METHOD.get(method, SOLVER_OF_METHOD["modified"])
        given = {option: value for option, value in options.items() if value}
        return {"name": name} | ({} if method == "policy" else given)

    @property
    def optimum(self) -> Optimum:
        return self.found.optimum

    @property
    def seconds(self) -> float:
        return self.found.seconds

    def __repr__(self) -> str:
        what = "value of the start" if self.gain is None else "gain"
        amount = number(self.start_value if self.gain is None else self.gain, 7)
        return f"<Solution of {self.title}: {self.mdp.n_states:,} states, {what} {amount}>"

    @property
    def values(self) -> Floats:
        return self.optimum.values

    @property
    def q(self) -> Floats:
        """[state, action]; -inf for an illegal action."""
        return self.optimum.q

    @property
    def policy(self) -> Ints:
        return self.optimum.policy

    @property
    def start_value(self) -> float:
        return mean_at_start(self.mdp, self.values)

    @property
    def gains(self) -> Floats | None:
        """Under `objective: average`, each state's reward a step. `values` is then the bias."""
        return self.optimum.gain

    @property
    def gain(self) -> float | None:
        """Under `objective: average`, the reward a step from the start."""
        return None if self.gains is None else mean_at_start(self.mdp, self.gains)

    @property
    def gain_varies(self) -> bool:
        """Whether the gain depends on the state."""
        if self.gains is None:
            return False
        return bool(np.ptp(self.gains[self.mdp.acting]) > 2 * (self.error_bound or 0))

    @property
    def error_bound(self) -> float | None:
        """No value is further than this from the truth; under `objective: average`, no gain."""
        return self.optimum.error_bound

    @property
    def checked(self) -> str:
        """What stands behind the values, in words."""
        return assurance(
            self.mdp,
            self.optimum,
            sweeps=self.settings.get("sweeps"),
            horizon=self.settings.get("horizon"),
            is_given=self.follows_policy,
            has_hidden_states=self.mdp.observed is not None,
        )

    @property
    def follows_policy(self) -> bool:
        """Whether these are the values of a given policy, not of the best one."""
        return "policy" in self.settings

    def best_actions(self, state: int) -> list[Label]:
        """The policy's own action first, then those tied with it."""
        own = int(self.policy[state])
        tied = [each for each in np.flatnonzero(self.optimum.best[state]).tolist() if each != own]
        return [self.mdp.names.actions[action] for action in (own, *tied)]

    @property
    def summary(self) -> dict[str, Any]:
        names, acting = self.mdp.names, self.mdp.acting.tolist()
        actions = list(names.actions)
        ties = np.flatnonzero((self.optimum.best.sum(axis=1) > 1) & self.mdp.acting).tolist()
        rounds, best = self.optimum.rounds, self.optimum.best
        summary: dict[str, Any] = {"path": str(self.path)} if self.path else {}
        if self.gains is not None:
            summary |= {"gain": self.gain, "gains": self.gains.tolist()}
        return summary | {
            "start_value": self.start_value,
            "error_bound": self.error_bound,
            "checked": self.checked,
            "settings": self.settings,
            "method": self.optimum.method,
            "rounds": len(rounds),
            "backups": self.optimum.backups,
            "residuals": [each.residual for each in rounds],
            "changed": [each.changed for each in rounds if each.changed is not None],
            "seconds": self.seconds,
            "states": list(names.states),
            "actions": actions,
            "values": strict_json(self.values),
            "q": strict_json(self.q),
            "policy": [
                actions[action] if acts else None
                for action, acts in zip(self.policy.tolist(), acting, strict=True)
            ],
            "ties": {str(names.states[s]): list(compress(actions, best[s])) for s in ties},
        }
