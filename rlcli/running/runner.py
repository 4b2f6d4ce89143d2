"""The life of a run folder: begun, filled by the scheduler, summarised and sealed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rlcli import __version__, limits
from rlcli.analysis.summary import summarise
from rlcli.config.files import files_from, with_own_copies
from rlcli.config.layers import layer, resolve
from rlcli.config.merging import Setting
from rlcli.diagnosis.causes import unreachable
from rlcli.diagnosis.notes import diagnose
from rlcli.engine.records import EPISODE
from rlcli.errors import InputError, RunFailed, logger
from rlcli.plugins.code import UserCode
from rlcli.running.job import Job
from rlcli.running.pools import Compute, Outage, Pool
from rlcli.running.preparation import JobBuilder
from rlcli.running.scheduler import OpenRun, Scheduler
from rlcli.store import folders
from rlcli.store.run import Run, name_of
from rlcli.store.writer import RunWriter, holds_results


def check_size(jobs: list[Job], out: Path | None, more_bytes: int = 0) -> None:
    """Before anything is solved or written."""
    for limit, unit in ((limits.EPISODES, "episodes"), (limits.STEPS, "steps")):
        asked = sum(len(job.seeds) * (getattr(job.config, unit) or 0) for job in jobs)
        limits.at_most(limit, asked, f"{unit} in all")
    models = sum(24 * len(job.problem.mdp.reward) for job in jobs if job.problem.mdp)
    limits.check_disk(
        more_bytes + models + sum(len(job.seeds) * job.bytes_a_seed for job in jobs),
        out or folders.RUNS,
    )


def env_title(settings: dict[str, Any]) -> str:
    name = name_of(settings["env"])
    return name.rpartition(":")[2] if ".py:" in name else Path(name).name


def begin(folder: Path, job: Job, label: str | None = None) -> OpenRun:
    settings, inputs = with_own_copies(job.config.plain())
    live = job.problem.live
    code = {"algorithm": job.algorithm.code, "env": live and live.source.code}
    writer = RunWriter.begin(
        folder,
        "train",
        inputs,
        job.problem.mdp,
        job.problem.names,
        title=f"{job.algorithm.name} on {env_title(settings)}",
        label=label or job.algorithm.name,
        settings=settings,
        seeds=len(job.seeds),
        predicts=job.algorithm.predicts,
        stochastic=job.problem.mdp is None or job.problem.mdp.is_stochastic,
        live_because=live and live.reason,
        fingerprint=job.fingerprint,
        code={
            key: {"path": str(each.path), "digest": each.digest}
            for key, each in code.items()
            if each
        },
        episode_type=EPISODE.descr,
    )
    return OpenRun(job, writer)


def reopened(folder: Path, builder: JobBuilder) -> list[OpenRun]:
    """The work that is left in a run folder: none if it is finished."""
    manifest = folders.read_manifest(folder)
    if manifest["files"] is not None:
        return []
    _refuse_changed_code(folder, manifest)
    if manifest["versions"]["rlcli"] != __version__:
        raise InputError(
            f"{folder} was begun by rlcli {manifest['versions']['rlcli']}, and only that version "
            "can finish it."
        )
    writer = RunWriter(folder, manifest)
    writer.check_intact()
    job = builder.draft(resolve(saved_settings(folder, manifest)))
    if job.fingerprint.partition("/")[0] != manifest["fingerprint"].partition("/")[0]:
        raise InputError(
            f"the environment of {folder} has changed since the run began. Start a new run."
        )
    return [OpenRun(builder.complete(job), writer)]


def fill(open_runs: list[OpenRun], pool: Pool, compute: Compute) -> list[Run]:
    """Train whatever is missing, and seal each run."""
    for message in dict.fromkeys(_foreseen(open_run.job) for open_run in open_runs):
        if message:
            logger.warning(message)
    sealed: dict[OpenRun, Run] = {}
    Scheduler(pool, compute, lambda open_run: sealed.update({open_run: _seal(open_run)})).run(
        open_runs
    )
    return [sealed[open_run] for open_run in open_runs]


def _foreseen(job: Job) -> str | None:
    config = job.config
    note = job.yardstick and unreachable(job.yardstick.facts, config.scoring_steps, config.horizon)
    return f"Before training: {note['message']}" if note else None


def _seal(open_run: OpenRun) -> Run:
    job, writer = open_run.job, open_run.writer
    run = writer.assemble()
    baselines, facts = (job.yardstick.baselines, job.yardstick.facts) if job.yardstick else ({}, {})
    if job.true_values is not None:
        assert job.problem.mdp is not None
        by_row = np.full(len(job.problem.names.rows), np.nan)
        by_row[job.problem.mdp.row_of[::-1]] = job.true_values[::-1]
        writer.add_shared("exact_values", by_row)
    if job.problem.live and run.has("baselines"):
        from rlcli.scoring.sampled import pooled_baselines

        has_goal = not np.isnan(run.scores["greedy_success"]).all()
        if has_goal:  # A seed that was never told of a success had none.
            run.scores["greedy_success"] = np.nan_to_num(run.scores["greedy_success"])
            writer.add_shared("scores", run.scores)
        baselines = pooled_baselines(run.array("baselines"), job.problem.live, has_goal)
    return writer.seal(run, summarise(run, baselines, diagnose(run, baselines, facts)))


@contextmanager
def resumable(folder: Path, kind: str) -> Iterator[None]:
    """Whatever stops the work, say how to go on with it."""
    is_new = not (folder / folders.MANIFEST).exists()
    try:
        with _blaming_disk(folder):
            yield
    except (KeyboardInterrupt, InputError, RunFailed, MemoryError) as stop:
        if not (folder / folders.MANIFEST).exists():
            raise
        would_fail_again = not isinstance(stop, KeyboardInterrupt | Outage)
        if is_new and would_fail_again and not holds_results(folder):
            folders.abandon(folder)
        else:
            command = folders.resume_command(folder, kind)
            stop.add_note(f"Finished seeds are kept. Go on with:\n  {command}")
        raise


@contextmanager
def _blaming_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Outage(f"writing to {folder} failed: {error.strerror or error}.") from None


def saved_settings(folder: Path, manifest: dict[str, Any]) -> list[Setting]:
    """A run's settings as a layer. Python files may read data beside them, so an unchanged original
    is used in place of the run's copy."""
    settings = files_from(folder, manifest["settings"])
    folders.require(folder, manifest["inputs"])
    for key, code in manifest.get("code", {}).items():
        if _digest(Path(code["path"])) == code["digest"]:
            choice = settings[key] if isinstance(settings[key], dict) else {"name": settings[key]}
            settings[key] = choice | {"name": f"{code['path']}:{choice['name'].rpartition(':')[2]}"}
    return layer(settings)


def _refuse_changed_code(folder: Path, manifest: dict[str, Any]) -> None:
    for key, code in manifest["code"].items():
        original = Path(code["path"])
        for file in (original, folder / "inputs" / key / original.name):
            if file.exists() and _digest(file) != code["digest"]:
                raise InputError(
                    f"{file} has changed since this run began, so its seeds would not match. Undo "
                    "the change, or start a new run."
                )


def _digest(path: Path) -> str | None:
    try:
        return UserCode.read(path).digest
    except InputError:
        return None
