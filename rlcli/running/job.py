"""Everything needed to train a batch of seeds, on this thread or on another machine."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli import limits
from rlcli.agents.registry import Algorithm
from rlcli.config.schema import Experiment, options_of
from rlcli.engine.agent import Agent, Setup
from rlcli.engine.records import CHECKPOINTS, EPISODE, Logbook
from rlcli.envs.problem import Problem
from rlcli.exact.routes import routes
from rlcli.model.mdp import MDP, Floats
from rlcli.running.learners import budget_of, setup_for
from rlcli.running.training import Stage
from rlcli.scoring import measures
from rlcli.scoring.baselines import Yardstick
from rlcli.store.writer import Batch

_TYPICAL_EPISODE = 25  # steps, where only a guess is needed


@dataclass(frozen=True)
class Watch:
    """How the thread in charge stops batches and sees how far they are."""

    stop: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(1, np.uint8))
    running: set[Any] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class Job:
    experiment: Experiment
    algorithm: Algorithm
    problem: Problem
    fingerprint: str
    yardstick: Yardstick | None = None  # for control on a model
    true_values: Floats | None = None  # for prediction on a model

    def changed(self, **settings: Any) -> "Job":
        return replace(self, experiment=self.experiment.model_copy(update=settings))

    @cached_property
    def seeds(self) -> Sequence[int]:
        return self.experiment.seed_list

    @property
    def steps_a_seed(self) -> int:
        """A guess, to size batches by."""
        it = self.experiment
        return it.steps or (it.episodes or 0) * min(it.max_steps or 0, _TYPICAL_EPISODE)

    @property
    def bytes_a_seed(self) -> int:
        it, names = self.experiment, self.problem.names
        episodes = it.episodes or (it.steps or 0) // _TYPICAL_EPISODE
        return 8 * len(names.rows) * (len(names.actions) + 2) + EPISODE.itemsize * episodes + 1000

    @property
    def memory_a_seed(self) -> int:
        """Its results, their snapshots, and about three working copies of its table."""
        names = self.problem.names
        bytes_a_row = 4 * CHECKPOINTS + 72 + 32 * len(names.actions)
        return self.bytes_a_seed + len(names.rows) * bytes_a_row

    @property
    def metrics(self) -> list[str]:
        """Those that its seeds will have."""
        control = not self.algorithm.predicts
        solved = self.yardstick is not None and self.yardstick.scorer.optimal_values is not None
        has_goal = control and self.problem.has_goal
        applies = dict.fromkeys(("train_return", "final_return", "steps", "failures"), True) | {
            "greedy_return": control,
            "greedy_success": has_goal,
            "value_gap": solved,
            "steps_to_optimal": solved,
            "shaped_return": control and self.experiment.shaping,
            "train_start_return": control and self.experiment.starts,
            "train_start_success": has_goal and self.experiment.starts,
            "rms_error": self.true_values is not None,
        }
        return [name for name, does in applies.items() if does]

    def check_memory(self) -> None:
        limits.check_memory(self.memory_a_seed, "one seed")

    def learner(self) -> tuple[Agent, Setup]:
        setup = setup_for(self.experiment, self.problem)
        return self.algorithm.build(setup, options_of(self.experiment.algorithm)), setup

    def compile(self) -> None:
        with self.algorithm.blamed():
            Stage(self.problem, *self.learner(), budget_of(self.experiment), []).session.compile()

    def train(self, seeds: Sequence[int], watch: Watch | None = None) -> Batch | None:
        """The results of the seeds that finish before `watch` says stop; None if none does."""
        watch = watch or Watch()
        stage = Stage(self.problem, *self.learner(), budget_of(self.experiment), seeds, watch.stop)
        with stage:
            watch.running.add(stage.session)
            try:
                with self.algorithm.blamed():
                    log, finished = stage.run()
            finally:
                watch.running.discard(stage.session)
            return self._results(log, seeds[:finished], stage) if finished else None

    def _results(self, log: Logbook, seeds: Sequence[int], stage: Stage) -> Batch:
        it, mdp, count = self.experiment, self.problem.mdp, len(seeds)
        totals, q = log.totals[:count], log.q_tables[:count]
        episodes = log.episodes[: totals["episodes"].sum()]
        scores = {
            "seed": np.array(seeds, np.int64),
            "diverged": measures.mark_diverged(q, stage.session.legal, self._value_ceiling),
            **measures.training_scores(totals, episodes["reward"]),
        }
        if mdp and it.initial_q:
            q[:, np.bincount(mdp.row_of, mdp.acting) == 0] = 0  # An ending is worth 0.
        batch: Batch = {
            "q_tables": q,
            "visits": log.visits[:count],
            "checkpoints": log.checkpoints[:count],
            "episodes": episodes if it.steps else episodes.reshape(count, -1),
        }
        if mdp:
            scores |= self._score_exactly(mdp, batch, log.snapshots[:, :count])
        else:
            scores |= self._score_by_sampling(stage, batch)
        return batch | {"scores": measures.as_records(scores)}

    def _score_exactly(self, mdp: MDP, batch: Batch, snapshots: NDArray[Any]) -> dict[str, Floats]:
        """Also adds the paths, and for prediction the errors over time, to the batch."""
        q = batch["q_tables"]
        greedy = q.argmax(axis=2)
        batch["paths"] = routes(mdp, greedy, self.experiment.scoring_steps)
        if self.true_values is not None:
            batch["rms_errors"] = measures.rms_error(snapshots, mdp, self.true_values).T
            return {"rms_error": measures.rms_error(q[:, :, 0], mdp, self.true_values)}
        assert self.yardstick is not None
        scorer = self.yardstick.scorer
        scores = scorer.scores(greedy)
        if "value_gap" in scores:
            policies = snapshots if mdp.n_actions > 1 else np.zeros_like(snapshots)
            first = scorer.first_near_optimal(policies, scores["value_gap"])
            steps = batch["checkpoints"]["steps"][np.arange(len(q)), first]
            scores["steps_to_optimal"] = np.where(first < 0, np.nan, steps)
        return scores

    def _score_by_sampling(self, stage: Stage, batch: Batch) -> dict[str, Floats]:
        """Also adds the path, and this seed's share of the baselines, to the batch."""
        it = self.experiment
        with stage.blaming_environment():
            scores, batch["paths"], baselines = stage.sample(
                batch["q_tables"][0], it.scoring_steps, it.eval_episodes or 0
            )
        if self.algorithm.predicts:
            return {}
        batch["baselines"] = baselines[None]
        return {name: np.array([value]) for name, value in scores.items()}

    @cached_property
    def _value_ceiling(self) -> float:
        return measures.value_ceiling(self.problem.mdp, self.experiment)
