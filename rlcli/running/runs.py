"""The folder of one job: begun, filled by the scheduler, then summarised and sealed."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rlcli.analysis.sampled_baselines import sampled_baselines
from rlcli.analysis.summary import summarise
from rlcli.compute.pools import Compute, Pool
from rlcli.compute.scheduler import OpenRun, Scheduler
from rlcli.config.files import with_own_copies
from rlcli.diagnosis.causes import unreachable
from rlcli.diagnosis.notes import diagnose
from rlcli.engine.records import EPISODE
from rlcli.errors import logger, some_of
from rlcli.jobs import stacks
from rlcli.jobs.job import Job
from rlcli.jobs.solving import SolverJob
from rlcli.scoring.baselines import known_mean, on_average
from rlcli.scoring.facts import Baselines, Facts
from rlcli.store import folders
from rlcli.store.manifest import Manifest
from rlcli.store.run import Run
from rlcli.store.writer import RunWriter


def opened(folder: Path, job: Job, label: str | None) -> OpenRun:
    """Begin the job's folder, or take up the one that is there."""
    if folders.is_begun(folder):
        return OpenRun(job, RunWriter(folder, folders.read_manifest(folder)), label)
    problem = job.problem
    settings, inputs = with_own_copies(job.settings, job.inputs_as_read)
    code = {"algorithm": job.algorithm.code, "env": problem.code}
    details = Manifest(
        kind="solve" if job.algorithm.solves else "train",
        title=f"{job.algorithm.name} on {job.env_title}",
        label=label or job.algorithm.name,
        settings=settings,
        seeds=len(job.seeds),
        predicts=job.algorithm.predicts,
        stochastic=problem.mdp is None or problem.mdp.is_stochastic,
        live_because=problem.live.why_stepped if problem.live else None,
        fingerprint=job.fingerprint,
        code={
            key: {"path": str(each.path), "checksums": each.checksums}
            for key, each in code.items()
            if each
        },
        episode_type=EPISODE.descr,
        clock=list(job.clock),
        continuing=job.is_continuing,
        drawn=problem.draw is not None,
        own_metrics=job.own_metrics,
    )
    if job.algorithm.solves:
        details["actions"] = job.task.names.actions.plain()
    return OpenRun(job, RunWriter.begin(folder, inputs, problem.mdp, problem.names, details), label)


def train(open_runs: list[OpenRun], pool: Pool, compute: Compute) -> None:
    """Train the seeds that are missing, and seal each run."""
    for message in dict.fromkeys(_foreseen_failure(each.job) for each in open_runs):
        if message:
            logger.warning(message)
    diverged: list[Path] = []

    def finish(open_run: OpenRun) -> None:
        if _seal(open_run).summary["diverged"]:
            diverged.append(open_run.writer.folder)

    Scheduler(pool, compute, finish).run(open_runs)
    if diverged:  # A Python caller may never look at the notes.
        message = f"Values diverged in {some_of(sorted(diverged))}. See the notes in the summary."
        logger.warning(message, extra={"is_note": True})


def _foreseen_failure(job: Job) -> str | None:
    if job.algorithm.solves:
        return None
    note = job.solved and unreachable(job.solved.facts, job.scoring_steps, job.config.horizon)
    return f"Before training: {note['message']}" if note else None


def _seal(open_run: OpenRun) -> Run:
    job, writer = open_run.job, open_run.writer
    run, live = writer.assemble(), job.problem.live
    baselines, facts, ranges = Baselines(), Facts(), {}
    if job.solved and run.is_drawn:
        references = stacks.references_in(run.array("references"))
        baselines, facts = on_average(references), job.solved.facts.given(references)
        writer.manifest["best_return"] = known_mean(references["training"]["greedy_return"])
    elif solved := job.solved:
        baselines, facts, ranges = solved.baselines, solved.facts, solved.ranges
        best = solved.best_in_training(job.budget.max_steps, bool(job.config.exploring_starts))
        writer.manifest["best_return"] = known_mean(best)
    elif run.has("baselines"):
        baselines = _sampled_baselines(run, writer, is_shaped=job.config.shaping is not None)
    if job.predicted is not None and not run.is_drawn:
        writer.add_shared("exact_values", job.predicted[0])
    if live and job.budget.in_steps:
        writer.manifest["continuing"] = _never_ended(run, job.budget.max_steps)

    if isinstance(job, SolverJob):
        summary = summarise(run, baselines, [], ranges)
        summary["solution"] = folders.strict_json(job.facts)
    else:
        facts = replace(facts, own_limit=live.kept_limit if live else job.problem.own_limit)
        summary = summarise(run, baselines, diagnose(run, baselines, facts), ranges)
    return writer.seal(run, summary)


def _sampled_baselines(run: Run, writer: RunWriter, is_shaped: bool) -> Baselines:
    """A live environment has a goal if it told any seed of a success. The others then had none."""
    success = run.scores["greedy_success"]
    if has_goal := not np.isnan(success).all():
        np.nan_to_num(success, copy=False)
        writer.add_shared("scores", run.scores)
    return sampled_baselines(run.array("baselines"), run.names.actions, has_goal, is_shaped)


def _never_ended(run: Run, max_steps: int) -> bool:
    """Whether every episode lasted until it was cut at `max_steps`."""
    episodes, cut, steps = (run.scores[name] for name in ("episodes", "cut", "steps"))
    return bool((cut == episodes).all() and (episodes == steps // max_steps).all())
