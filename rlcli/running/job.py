"""Everything needed to train a batch of seeds, on this thread or on another machine."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli import limits
from rlcli.agents.registry import Algorithm
from rlcli.config.schema import Config, options_of
from rlcli.engine.agent import Agent, Setup
from rlcli.engine.records import CHECKPOINTS, EPISODE, Records
from rlcli.envs.problem import Problem
from rlcli.exact.routes import routes
from rlcli.model.mdp import MDP, Floats
from rlcli.running.learners import budget_of, setup_for
from rlcli.running.training import Training
from rlcli.scoring import measures
from rlcli.scoring.baselines import Yardstick
from rlcli.store.writer import Batch

_TYPICAL_EPISODE = 25  # steps, where only a guess is needed


@dataclass(frozen=True)
class Monitor:
    """How the thread in charge stops batches and sees how far they are."""

    stop: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(1, np.uint8))
    running: set[Any] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class Job:
    config: Config
    algorithm: Algorithm
    problem: Problem
    fingerprint: str
    yardstick: Yardstick | None = None  # for control on a model
    true_values: Floats | None = None  # for prediction on a model

    def changed(self, **settings: Any) -> "Job":
        return replace(self, config=self.config.model_copy(update=settings))

    @cached_property
    def seeds(self) -> Sequence[int]:
        return self.config.seed_list

    @property
    def steps_a_seed(self) -> int:
        """A guess, to size batches by."""
        config = self.config
        return config.steps or (config.episodes or 0) * min(config.max_steps or 0, _TYPICAL_EPISODE)

    @property
    def bytes_a_seed(self) -> int:
        config, names = self.config, self.problem.names
        episodes = config.episodes or (config.steps or 0) // _TYPICAL_EPISODE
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
            "shaped_return": control and self.config.shaping,
            "train_start_return": control and self.config.starts,
            "train_start_success": has_goal and self.config.starts,
            "rms_error": self.true_values is not None,
        }
        return [name for name, does in applies.items() if does]

    def check_memory(self) -> None:
        limits.check_memory(self.memory_a_seed, "one seed")

    def learner(self) -> tuple[Agent, Setup]:
        setup = setup_for(self.config, self.problem)
        return self.algorithm.build(setup, options_of(self.config.algorithm)), setup

    def compile(self) -> None:
        with self.algorithm.blamed():
            Training(self.problem, *self.learner(), budget_of(self.config), []).session.compile()

    def train(self, seeds: Sequence[int], monitor: Monitor | None = None) -> Batch | None:
        """The results of the seeds that finish before `watch` says stop; None if none does."""
        monitor = monitor or Monitor()
        training = Training(
            self.problem, *self.learner(), budget_of(self.config), seeds, monitor.stop
        )
        with training:
            monitor.running.add(training.session)
            try:
                with self.algorithm.blamed():
                    records, finished = training.run()
            finally:
                monitor.running.discard(training.session)
            return self._results(records, seeds[:finished], training) if finished else None

    def _results(self, records: Records, seeds: Sequence[int], training: Training) -> Batch:
        config, mdp, count = self.config, self.problem.mdp, len(seeds)
        totals, q = records.totals[:count], records.q_tables[:count]
        episodes = records.episodes[: totals["episodes"].sum()]
        scores = {
            "seed": np.array(seeds, np.int64),
            "diverged": measures.mark_diverged(q, training.session.legal, self._value_ceiling),
            **measures.training_scores(totals, episodes["reward"]),
        }
        if mdp and config.initial_q:
            q[:, np.bincount(mdp.row_of, mdp.acting) == 0] = 0  # An ending is worth 0.
        batch: Batch = {
            "q_tables": q,
            "visits": records.visits[:count],
            "checkpoints": records.checkpoints[:count],
            "episodes": episodes if config.steps else episodes.reshape(count, -1),
        }
        if mdp:
            scores |= self._score_exactly(mdp, batch, records.snapshots[:, :count])
        else:
            scores |= self._score_by_sampling(training, batch)
        return batch | {"scores": measures.as_records(scores)}

    def _score_exactly(self, mdp: MDP, batch: Batch, snapshots: NDArray[Any]) -> dict[str, Floats]:
        """Also adds the paths, and for prediction the errors over time, to the batch."""
        q = batch["q_tables"]
        greedy = q.argmax(axis=2)
        batch["paths"] = routes(mdp, greedy, self.config.scoring_steps)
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

    def _score_by_sampling(self, training: Training, batch: Batch) -> dict[str, Floats]:
        """Also adds the path, and this seed's share of the baselines, to the batch."""
        config = self.config
        with training.blaming_environment():
            scores, batch["paths"], baselines = training.sample(
                batch["q_tables"][0], config.scoring_steps, config.eval_episodes or 0
            )
        if self.algorithm.predicts:
            return {}
        batch["baselines"] = baselines[None]
        return {name: np.array([value]) for name, value in scores.items()}

    @cached_property
    def _value_ceiling(self) -> float:
        return measures.value_ceiling(self.problem.mdp, self.config)
