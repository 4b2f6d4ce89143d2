"""`rlcli fit`"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.agents.registry import find_algorithm
from rlcli.analysis.log_notes import coverage_notes
from rlcli.analysis.summary import summarise
from rlcli.config.files import with_own_copies
from rlcli.config.layers import layer, resolve
from rlcli.config.schema import options_of
from rlcli.errors import InputError, located, unknown
from rlcli.exact.bellman import Flow
from rlcli.exact.routes import routes
from rlcli.exact.scoring import Scorer, mean_at_start, start_value
from rlcli.exact.solver import optimum
from rlcli.experiments import policies, tasks
from rlcli.experiments.learners import fixed_setup
from rlcli.experiments.measures import as_records
from rlcli.experiments.train import Folder
from rlcli.mdp import MDP, Floats
from rlcli.offline import estimate
from rlcli.offline.logs import Log, read_log
from rlcli.offline.replay import replay
from rlcli.options import Count, NonNegative, checked
from rlcli.store import folders
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.store.writer import RunWriter

METHODS = ("model", "pessimistic", "replay", "clone")
_USABLE = ("env", "gamma", "alpha", "algorithm", "max_steps", "action_mask")


def fit(
    log: str | os.PathLike[str],
    /,
    *,
    method: str | Sequence[str] = "model",
    sweeps: int = 20,
    penalty: float = 1.0,
    out: Folder = None,
    **settings: Any,
) -> Run | Group:
    """Learn a policy from logged transitions alone. Several methods give a Group of runs.

    With `env`, the true values are found too. `alpha`, `algorithm` and `sweeps` are for replay.
    """
    target, methods, path = folders.unused(out), _methods(method), Path(log)
    with located("sweeps"):
        sweeps = checked(Count, sweeps)
    with located("penalty"):
        penalty = checked(NonNegative, penalty)
    given = layer(settings)
    if stray := [setting.key for setting in given if setting.key.partition(".")[0] not in _USABLE]:
        raise InputError(
            f"{stray[0]} plays no part in fitting a log. It takes {', '.join(_USABLE)}."
        )
    has_env = any(setting.key.startswith("env") for setting in given)
    # The environment only checks the result, so the fit must not depend on its preset.
    plain_defaults = layer({"env": "grid", "alpha": 0.1, "gamma": 0.99, "algorithm": "qlearning"})
    resolved = resolve([*plain_defaults, *given])
    it = resolved.experiment
    if not isinstance(it.alpha, float):
        raise InputError("alpha: replay takes a number, not a schedule.")
    truth = tasks.bare_problem(resolved) if has_env else None
    if truth and truth.live:
        raise InputError(
            f"true values need a model, and {it.env['name']} runs live. Fit without it, then use "
            "`rlcli evaluate RUN --env`."
        )

    fitter = _Fitter(read_log(path), path, it.gamma, truth.mdp if truth else None)
    limit = it.max_steps or (tasks.default_max_steps(truth) if truth else 200)
    used = {
        key: value
        for key, value in it.plain().items()
        if key in ("gamma", "action_mask") or (key == "env" and truth)
    }
    details = {
        "replay": {"alpha": it.alpha, "algorithm": it.plain()["algorithm"], "sweeps": sweeps},
        "pessimistic": {"penalty": penalty},
    }
    tables = {
        "model": lambda: fitter.model_q,
        "pessimistic": lambda: fitter.pessimistic(penalty),
        "replay": lambda: fitter.replayed(it.algorithm, float(it.alpha), sweeps),  # type: ignore[arg-type]
        "clone": lambda: np.where(fitter.mdp.allowed, estimate.behaviour(fitter.log), -np.inf),
    }
    results = {name: fitter.assess(tables[name]()) for name in methods}  # type: ignore[no-untyped-call]
    limits.check_disk(
        len(methods) * 50 * (len(fitter.mdp.reward) + fitter.mdp.legal.size), target or folders.RUNS
    )
    with folders.new_folder(target, path.name.partition(".")[0], "fit") as folder:
        runs = [
            fitter.save(
                folder / name if methods[1:] else folder,
                name,
                *result,
                used | {"max_steps": limit},
                details.get(name, {}),
            )
            for name, result in results.items()
        ]
        if len(runs) == 1:
            return runs[0]
        manifest = folders.begin(
            folder, "fit", title=f"{', '.join(methods)} on {path.name}", members=methods, seeds=1
        )
        first = {key: runs[0].summary[key] for key in ("format", "policy", "q", "coverage")}
        summary = first | {"path": str(folder), "runs": [run.summary for run in runs]}
        folders.seal(folder, manifest, summary)
        return Group(folder, manifest, summary)


def _methods(given: str | Sequence[str]) -> list[str]:
    names = [
        name.strip().lower()
        for each in ([given] if isinstance(given, str) else given)
        for name in each.split(",")
    ]
    for name in names:
        if name not in (*METHODS, "all"):
            raise unknown("method", name, METHODS)
    return list(METHODS if "all" in names else dict.fromkeys(names or ["model"]))


@dataclass(frozen=True)
class _Fitter:
    log: Log
    path: Path
    gamma: float
    truth: MDP | None

    @cached_property
    def mdp(self) -> MDP:
        return estimate.counted_model(self.log, self.gamma)

    @cached_property
    def model_q(self) -> Floats:
        return self._solved(self.mdp)

    def pessimistic(self, penalty: float) -> Floats:
        return self._solved(estimate.doubting(self.mdp, self.log.counts, self.model_q, penalty))

    def _solved(self, mdp: MDP) -> Floats:
        best = optimum(mdp, self.gamma, flow=Flow.of(mdp, shaped=True))
        # At γ 1 circling can tie with ending, and a saved policy is the argmax of its table.
        states = np.flatnonzero(best.q.argmax(axis=1) != best.policy)
        best.q[states, best.policy[states]] = np.nextafter(best.q[states].max(axis=1), np.inf)
        # An action that is sure to cost for ever is still a logged one.
        return np.where(mdp.allowed, np.maximum(best.q, np.finfo(float).min), -np.inf)

    def replayed(self, choice: dict[str, Any], alpha: float, sweeps: int) -> Floats:
        algorithm = find_algorithm(choice["name"])
        if algorithm.predicts or not algorithm.one_step:
            raise InputError(
                "replay needs a one-step control algorithm such as qlearning, not "
                f"{algorithm.name}."
            )
        setup = fixed_setup(0, self.mdp.allowed, alpha, 0, self.gamma)
        with algorithm.blamed():
            return replay(
                self.log,
                algorithm.build(setup, algorithm.options(options_of(choice), {})),
                setup,
                sweeps,
            )

    def assess(self, q: Floats) -> tuple[Floats, dict[str, Any]]:
        chances = policies.as_chances(q.argmax(axis=1), self.mdp.allowed)
        return q, {"policy": self._values(chances), **self._shared_values}

    @cached_property
    def _shared_values(self) -> dict[str, Any]:
        values: dict[str, Any] = {"logged": self._values(estimate.behaviour(self.log))}
        if self.truth:
            values["optimal"] = {
                "true": mean_at_start(self.truth, optimum(self.truth, self.gamma).values)
            }
        return values

    def _values(self, chances: Floats) -> dict[str, float | None]:
        """In truth, the policy acts at random wherever the log never acted."""
        values = {"estimated": start_value(self.mdp.under(chances), self.gamma)}
        if truth := self.truth:
            translation = policies.Translation.between(self.log.names, truth.names, self.path)
            if (translation.rows == policies.UNSAID)[self.mdp.acting].any():
                stranger = self.log.names.states[
                    int(((translation.rows == policies.UNSAID) & self.mdp.acting).argmax())
                ]
                raise InputError(
                    f"{self.path} has a state '{stranger}', and the environment has none of that "
                    "name."
                )
            known = policies.legal_chances(
                translation.table(chances * self.mdp.acting[:, None], 0.0), truth, self.path
            )
            anything = policies.as_chances(np.full(len(known), policies.UNSAID), truth.allowed)
            whole = np.where(known.any(axis=1, keepdims=True), known, anything)
            values["true"] = start_value(truth.under(whole[truth.row_of]), self.gamma)
        return values

    def save(
        self,
        folder: Path,
        method: str,
        q: Floats,
        values: dict[str, Any],
        settings: dict[str, Any],
        details: dict[str, Any],
    ) -> Run:
        log, mdp, policy = self.log, replace(self.mdp, bonus=None), q.argmax(axis=1)
        settings, inputs = with_own_copies(settings)
        about = {
            "title": f"{method} on {self.path.name}",
            "label": method,
            "predicts": False,
            "stochastic": mdp.is_stochastic,
        }
        writer = RunWriter.begin(
            folder, "fit", inputs, mdp, log.names, settings=settings, seeds=1, **about
        )
        scores = Scorer(mdp, Flow.of(mdp), self.gamma, settings["max_steps"], None).scores(
            policy[None]
        )
        batch = {
            "q_tables": q[None],
            "visits": log.counts.sum(axis=1)[None],
            "paths": routes(mdp, policy[None], settings["max_steps"]),
        }
        writer.add(0, batch | {"scores": as_records({"seed": np.zeros(1, np.int64), **scores})})
        run, coverage = writer.assemble(), estimate.coverage(log, policy)
        states, actions, acted = (
            list(log.names.states),
            list(log.names.actions),
            np.flatnonzero(mdp.acting).tolist(),
        )
        rows, logged, chosen = folders.strict_json(q), mdp.legal.tolist(), policy.tolist()
        return writer.seal(
            run,
            summarise(run, {}, coverage_notes(coverage))
            | {
                "exact": False,
                "log": str(self.path),
                "method": {"name": method, **details},
                "values": values,
                "coverage": coverage,
                "policy": {states[s]: actions[chosen[s]] for s in acted},
                "q": {
                    states[s]: dict(compress(zip(actions, rows[s], strict=True), logged[s]))
                    for s in acted
                },
            },
        )
