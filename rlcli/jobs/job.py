"""Everything needed to train and score a batch of seeds, on this thread or on another machine."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.records import Records, TrueValues
from rlcli.errors import RunFailed
from rlcli.exact.routes import routes
from rlcli.jobs import stacks
from rlcli.jobs.plan import Plan
from rlcli.jobs.training import Training
from rlcli.mdp.model import MDP, Flags, Floats, Ints
from rlcli.mdp.policy import Policy
from rlcli.scoring.divergence import mark_diverged, value_ceiling
from rlcli.scoring.history import History
from rlcli.scoring.metrics import with_own
from rlcli.scoring.metrics.metric import Metric, Trained, Traits
from rlcli.scoring.solved import Solved, predicted_values
from rlcli.store.writer import Batch, as_records

# What is kept of each seed beside its metrics.
SEED_COLUMNS = ("seed", "diverged", "cut", "rewarded", "unfinished")


@dataclass(frozen=True)
class Monitor:
    """How the thread in charge stops batches and sees how far they are."""

    stop: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(1, np.uint8))
    running: set[Any] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class Job(Plan):
    """A plan, with the exact answers that its seeds are scored against."""

    solved: Solved | None  # for control on a model
    predicted: Floats | None  # for prediction on a model: the true values [instance, row]
    own_policy: bool  # if not, the policy is the greedy one of the table
    own_metrics: dict[str, bool]  # a plug-in's meters, each with whether higher is better

    @classmethod
    def of(cls, plan: Plan, solved: Solved | None, predicted: Floats | None, **more: Any) -> Self:
        planned = {each.name: getattr(plan, each.name) for each in fields(Plan)}
        return cls(**planned, solved=solved, predicted=predicted, **more)

    @property
    def metrics(self) -> dict[str, Metric]:
        """The metrics that its seeds will have."""
        learns, solved = not self.algorithm.predicts, self.solved
        traits = Traits(
            learns_policy=learns,
            may_succeed=learns and (self.problem.has_goal or self.problem.mdp is None),
            is_shaped=self.config.shaping is not None,
            has_starts=self.config.starts is not None,
            has_optimum=solved is not None and solved.scorer.optimal_values is not None,
            has_regret=solved is not None and solved.regrets is not None,
            has_true_values=self._true_values is not None,
            is_average=self.config.discount is None,
            has_gain=self.config.discount is None and solved is not None,
            solves=self.algorithm.solves,
            is_timed=self.algorithm.solves or bool(self.config.timed),
        )
        declared = with_own(self.own_metrics)
        return {
            name: each
            for name, each in declared.items()
            if each.applies(traits) and not (traits.solves and each.stage == "learning")
        }

    def train(self, seeds: Sequence[int], monitor: Monitor | None = None) -> Batch | None:
        """The results of the seeds that finish before the monitor says stop; None if none does."""
        monitor, batches = monitor or Monitor(), []
        if not self.problem.draw:
            return self._train(seeds, monitor)
        for stack in stacks.stacks(self.problem, seeds):
            if batch := self._on(stack.mdp)._train(seeds[stack.positions], monitor):
                batches.append(batch)
            if monitor.stop[0]:
                break
        return stacks.joined(batches) if batches else None

    def _on(self, stack: MDP) -> "Job":
        """The same job, with the exact answers of these instances."""
        solved, predicted = self.solved and stacks.solved_like(self.solved, stack), None
        if self.predicted is not None:
            predicted = predicted_values(stack, self.config.gamma, self.budget.max_steps)
        problem = replace(self.problem, mdp=stack)
        return replace(self, problem=problem, solved=solved, predicted=predicted)

    def _train(self, seeds: Sequence[int], monitor: Monitor) -> Batch | None:
        regrets = self.solved.regrets if self.solved else None
        learner = self.learner(seeds[0])
        with Training(self.problem, *learner, seeds, monitor.stop, regrets) as training:
            monitor.running.add(training.session)
            try:
                with self.algorithm.blamed():
                    records, finished = training.run(self.clock, self._true_values)
            finally:
                monitor.running.discard(training.session)
            batch = self._results(records, seeds[:finished], training) if finished else None
            # A stop also cuts sampling short, and leaves its scores incomplete.
            return None if training.simulation and monitor.stop[0] else batch

    def _results(self, records: Records, seeds: Sequence[int], training: Training) -> Batch:
        mdp, count, legal = self.problem.mdp, len(seeds), training.session.legal
        instances = np.array(seeds) % mdp.instances if mdp and self.problem.draw else None
        q, history = records.q_tables[:count], self._history(records, count, instances)
        diverged = mark_diverged(q, legal, self._value_ceiling)
        if self.own_policy:
            diverged |= _mend_chances(records.snapshots[:count], legal)
        if mdp and self.first_values.any():
            q[:, np.bincount(mdp.row_of, mdp.acting) == 0] = 0  # An ending is worth 0.
        policy = history.policy_at(-1, q.shape[2]) if self.own_policy else Policy.greedy(q)
        policy = policy.on(instances)

        batch = {"q_tables": q, "visits": records.visits[:count], **self._kept_of(history)}
        if self.own_policy:
            batch["policies"] = policy.table
        if records.weights.size:
            batch["weights"] = records.weights[:count]
        if mdp:
            batch["paths"] = routes(mdp, policy, self.scoring_steps)
            scores = self.solved.scores(policy) if self.solved else {}
        else:
            scores = self._sampled(training, seeds, policy, batch)

        if mdp and instances is not None:
            batch |= stacks.kept_of(mdp, self.solved, instances, self)

        scorer = self.solved.scorer if self.solved else None
        true_values = None if self.predicted is None else self.predicted[policy.blocks]
        seconds = training.session.seconds
        trained = Trained(history, q, batch["visits"], scores, scorer, seconds, true_values)
        columns: Batch = {"seed": np.array(seeds, np.int64), "diverged": diverged}
        columns |= {name: each.score(trained) for name, each in self.metrics.items()}
        # These columns are not metrics. The notes read them.
        columns |= {name: history.totals[name] for name in ("cut", "rewarded")}
        columns |= {"unfinished": scores["unfinished"]} if scores else {}
        return batch | {"scores": as_records(columns)}

    def _history(self, records: Records, count: int, instances: Ints | None) -> History:
        totals, checkpoints = records.totals[:count], records.checkpoints[:count]
        return History(
            self.clock,
            self.is_continuing,
            totals,
            records.episodes[: totals["episodes"].sum()],
            records.points[:count],
            records.metered[:count],
            checkpoints,
            None if self.predicted is None else checkpoints["rms_error"],
            records.snapshots[:count],
            lambda: self.problem.mdp,
            self.config.discount,
            instances=instances,
        )

    def _kept_of(self, history: History) -> Batch:
        """The part of the history that is saved: what a curve needs, and no other array holds."""
        metrics, seeds = self.metrics, len(history.totals)
        episodes = history.episodes if self.budget.in_steps else history.episodes.reshape(seeds, -1)
        kept: dict[str, Any] = {"episodes": episodes, "checkpoints": history.checkpoints}
        totals = ["regret", "best_action"] if "regret" in metrics else []
        totals += ["total_reward", "td_error"] if history.by_step else []
        if totals and history.points is not None:
            kept["points"] = as_records({name: history.points[name] for name in totals})
        if "value_gap" in metrics and history.snapshots is not None:
            smallest = np.min_scalar_type(len(self.problem.names.actions) - 1)
            kept["snapshots"] = history.snapshots.astype(
                np.float32 if self.own_policy else smallest
            )
        if "rms_error" in metrics:
            kept["rms_errors"] = history.rms_errors
        if self.own_metrics:
            kept["metered"] = history.metered
        return kept

    def _sampled(
        self, training: Training, seeds: Sequence[int], policy: Policy, batch: Batch
    ) -> dict[str, Floats]:
        """Also adds the paths, and these seeds' share of the baselines, to the batch."""
        from rlcli.scoring.sampled import Sampler

        assert training.simulation is not None
        sampler = Sampler(training.simulation, self.scoring_steps)
        episodes = 1 if self.algorithm.predicts else self.config.eval_episodes or 1
        actor = (
            sampler.by_weights(batch["weights"])
            if "weights" in batch
            else sampler.by_policy(policy)
        )
        scores, batch["paths"] = sampler.score(actor, seeds, episodes)
        if self.algorithm.predicts:
            return {}
        batch["baselines"] = sampler.baselines(seeds, episodes)
        return scores

    @cached_property
    def _true_values(self) -> TrueValues | None:
        if self.predicted is not None:
            return TrueValues.of(self.predicted[..., None])
        # An agent with a policy of its own may keep anything in its table.
        return self.solved.true_q if self.solved and not self.own_policy else None

    @cached_property
    def _value_ceiling(self) -> float:
        first = float(np.abs(self.first_values).max())
        return value_ceiling(self.problem.mdp, self.config.gamma, self.budget.most_steps, first)


def _mend_chances(chances: Floats, legal: Flags) -> Flags:
    """Check an agent's own policies [seed, checkpoint, row, action]. Gives the seeds in which they
    overflowed: such a row becomes any legal action."""
    overflowed = ~np.isfinite(chances).all(axis=3, keepdims=True)
    np.copyto(chances, Policy.uniform(legal).table, where=overflowed)
    for wrong, fault in (
        (chances.min(axis=3) < 0, "a negative chance"),
        ((chances * ~legal).any(axis=3), "a chance to an illegal action (see setup.q.legal)"),
        (abs(chances.sum(axis=3) - 1) > 1e-6, "chances that do not sum to 1"),
    ):
        if wrong.any():
            seed, checkpoint, row = np.argwhere(wrong)[0]
            given = np.array2string(chances[seed, checkpoint, row], precision=4, threshold=12)
            raise RunFailed(f"the agent's policy() gave {fault} in state {row}: {given}.")
    return np.asarray(overflowed.reshape(len(chances), -1).any(axis=1))
