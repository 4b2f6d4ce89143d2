"""Fitted policies as a run folder, for the commands that take one."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli import limits
from rlcli.analysis.summary import summarise
from rlcli.config.files import with_own_copies
from rlcli.diagnosis.coverage import DISAGREEMENT, UNSETTLED, coverage_notes
from rlcli.exact.routes import routes
from rlcli.fitting.values import Fit, TrueModel, Valuation
from rlcli.mdp.model import MDP, Floats, Ints, from_arrays
from rlcli.mdp.policy import UNSAID, Policy
from rlcli.offline.coverage import coverage, reached_by
from rlcli.offline.dataset import Dataset
from rlcli.offline.methods import HOPELESS, Fitted
from rlcli.store import folders
from rlcli.store.groups import Group
from rlcli.store.log_summaries import FitSummary
from rlcli.store.manifest import Manifest
from rlcli.store.run import Run
from rlcli.store.writer import RunWriter, as_records

_BYTES_AN_ENTRY = 50
_LEADING = ("format", "policy", "q", "coverage", "values", "improves")
# Counts never tie as true chances do, so a path may take any outcome this near the likeliest.
_NEARLY_AS_LIKELY = 0.3


def save_fits(
    target: Path | None, fits: list[Fit], valuation: Valuation, settings: dict[str, Any]
) -> Run | Group:
    """One fit is a run. Several are a folder of runs, whose summary leads with the first."""
    dataset, mdp = valuation.empirical.dataset, valuation.mdp
    entries = len(fits) * (len(mdp.reward) + mdp.legal.size)
    limits.check_disk(_BYTES_AN_ENTRY * entries, target or folders.RUNS)
    log_name = dataset.path.absolute().name
    with folders.new_folder(target, log_name.partition(".")[0], "fit") as folder:
        if len(fits) == 1:
            return _save(folder, fits[0], valuation, settings)
        methods = [fit.recipe.name for fit in fits]
        title = f"{', '.join(methods)} on {log_name}"
        manifest = folders.begin(
            folder, Manifest(kind="fit", title=title, members=methods, seeds=1)
        )
        runs: list[Any] = [
            _save(folder / fit.recipe.name, fit, valuation, settings).summary for fit in fits
        ]
        leading = {key: runs[0][key] for key in _LEADING}
        summary: Any = leading | {"path": str(folder), "runs": runs}
        folders.seal(folder, manifest, summary)
        return Group(folder, manifest, summary)


def _save(folder: Path, fit: Fit, valuation: Valuation, settings: dict[str, Any]) -> Run:
    dataset, true_model = valuation.empirical.dataset, valuation.true_model
    method, policy = fit.recipe.name, fit.fitted.policy
    tables = _Tables(
        replace(valuation.mdp, bonus=None),
        fit.fitted.q,
        policy.choices[0],
        visits=dataset.counts.sum(axis=1),
        unexplored=reached_by(dataset, dataset.unexplored),
    )
    if true_model and true_model.mdp.names.grid and not true_model.mdp.names.observations:
        tables = tables.on_the_map(true_model)
    mdp = tables.mdp

    settings, inputs = with_own_copies(settings)
    details = Manifest(
        kind="fit",
        settings=settings,
        seeds=1,
        title=f"{method} on {dataset.path.absolute().name}",
        label=method,
        predicts=False,
        stochastic=mdp.is_stochastic,
    )
    writer = RunWriter.begin(folder, inputs, mdp, mdp.names, details)
    batch = {
        "scores": as_records({"seed": np.zeros(1, np.int64)}),
        "q_tables": tables.q[None],
        "visits": tables.visits[None],
        "policies": tables.choices[None],
        "paths": _path(mdp, tables.choices.clip(0), settings["max_steps"]),
    }
    writer.add(0, batch)
    writer.add_shared("unexplored", tables.unexplored)
    run = writer.assemble()

    seen = coverage(dataset, policy.choices[0])
    notes = [DISAGREEMENT] * fit.doubts_the_model + coverage_notes(seen)
    if method == "replay" and run.greedy_path(0)["end"] == "loop" and mdp.terminated.any():
        notes.insert(0, UNSETTLED)
    choices, q = _by_name(dataset, fit.fitted)
    summary: FitSummary = {
        **summarise(run, {}, notes),
        "exact": False,
        "log": str(dataset.path),
        "log_fingerprint": dataset.fingerprint,
        "columns": dataset.chosen_columns,
        "method": fit.recipe.plain(),
        "values": folders.strict_json(fit.values),
        **fit.verdict,
        "coverage": seen,
        "policy": choices,
        "q": q,
    }
    return writer.seal(run, summary)


@dataclass(frozen=True, eq=False)
class _Tables:
    """The fitted model, and arrays with a row for each of its states."""

    mdp: MDP
    q: Floats
    choices: Ints
    visits: Ints
    unexplored: NDArray[np.bool_]

    def on_the_map(self, true_model: TrueModel) -> "_Tables":
        """The same in the numbering of the environment's grid, so that it can be drawn."""
        fitted, names = self.mdp, true_model.mdp.names
        cell_of, move_of = true_model.translation.rows, true_model.translation.actions

        def by_cell(by_state: NDArray[Any]) -> NDArray[Any]:
            cells = np.zeros(true_model.mdp.n_states, by_state.dtype)
            cells[cell_of[cell_of != UNSAID]] = by_state[cell_of != UNSAID]
            return cells

        source = cell_of[fitted.sources()]
        target = cell_of[fitted.next_state]
        target = np.where(target == UNSAID, source, target)  # an ending with a name of its own
        true = true_model.mdp
        goals = true.next_state[true.success]
        holes = true.next_state[true.failure & true.terminated]
        mdp = from_arrays(
            names,
            by_cell(fitted.start),
            source * len(names.actions) + fitted.each_outcome(move_of),
            probability=fitted.probability,
            next_state=target,
            reward=fitted.reward,
            terminated=fitted.terminated,
            success=fitted.terminated & np.isin(target, goals),
            failure=fitted.terminated & np.isin(target, holes),
        )
        q = np.where(mdp.acting[:, None], true_model.translation.table(self.q, -np.inf), 0.0)
        visits = by_cell(self.visits)
        choices = np.where(visits > 0, by_cell(move_of[self.choices]), UNSAID)
        return _Tables(mdp, q, choices, visits, by_cell(self.unexplored))


def _path(mdp: MDP, policy: Ints, max_steps: int) -> NDArray[Any]:
    """The path to draw, on which all of an action's likely outcomes count alike."""
    likeliest = np.zeros(mdp.legal.shape)
    likeliest[mdp.legal] = np.maximum.reduceat(mdp.probability, mdp.first[:-1][mdp.legal.ravel()])
    is_likely = mdp.probability >= _NEARLY_AS_LIKELY * mdp.each_outcome(likeliest)
    return routes(
        replace(mdp, probability=is_likely.astype(float)),
        Policy.of_choices(policy, mdp.n_actions),
        max_steps,
    )


def _by_name(dataset: Dataset, fitted: Fitted) -> tuple[dict[str, str], dict[str, Any]]:
    """The policy and the logged pairs' values, under the log's own labels."""
    states = np.array(list(dataset.names.states), object)
    actions = np.array(list(dataset.names.actions), object)
    chosen = actions[fitted.policy.choices[0, dataset.acted]]
    policy = dict(zip(states[dataset.acted], chosen, strict=True))
    rows, columns = np.nonzero(dataset.counts)
    values = fitted.q[rows, columns]
    values = folders.strict_json(np.where(values > HOPELESS, values, np.nan))
    pairs = zip(actions[columns].tolist(), values, strict=True)
    logged = np.count_nonzero(dataset.counts[dataset.acted], axis=1).tolist()
    return policy, {state: dict(islice(pairs, n)) for state, n in zip(policy, logged, strict=True)}
