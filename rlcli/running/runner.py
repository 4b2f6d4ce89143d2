"""The life of a run folder: begun, filled by the scheduler, summarised and sealed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rlcli import __version__, limits
from rlcli.analysis import contest, ranking
from rlcli.analysis.sampled_baselines import sampled_baselines
from rlcli.analysis.summary import summarise
from rlcli.compute.pools import Compute, Outage, Pool
from rlcli.compute.scheduler import OpenRun, Scheduler, open_pool
from rlcli.config.files import files_from, with_own_copies
from rlcli.config.layers import layer, resolve
from rlcli.config.merging import Setting
from rlcli.config.seeds import write_seeds
from rlcli.diagnosis.causes import unreachable
from rlcli.diagnosis.notes import diagnose
from rlcli.engine.records import EPISODE
from rlcli.errors import HowToResume, InputError, RunFailed, logger
from rlcli.given.first_values import own_copy
from rlcli.jobs import stacks
from rlcli.jobs.job import Job
from rlcli.jobs.plan import Plan
from rlcli.jobs.preparation import JobBuilder
from rlcli.jobs.solving import SolverJob
from rlcli.plugins.code import PASSED, checksum
from rlcli.running import comparisons
from rlcli.scoring.baselines import known_mean, on_average
from rlcli.scoring.facts import Baselines, Facts
from rlcli.store import folders, groups
from rlcli.store.manifest import Manifest
from rlcli.store.run import Run
from rlcli.store.writer import RunWriter, holds_results
from rlcli.wording import env_title


def check_size(jobs: Sequence[Plan], out: Path | None, more_bytes: int = 0) -> None:
    """Before anything is solved or written."""
    for limit, unit in ((limits.EPISODES, "episodes"), (limits.STEPS, "steps")):
        asked = sum(len(job.seeds) * (getattr(job.config, unit) or 0) for job in jobs)
        limits.at_most(limit, asked, f"{unit} in all")
    models = sum(24 * len(job.problem.mdp.reward) for job in jobs if job.problem.mdp)
    limits.check_disk(
        more_bytes + models + sum(len(job.seeds) * job.bytes_a_seed for job in jobs),
        out or folders.RUNS,
    )


def run_jobs(
    place: AbstractContextManager[Path],
    jobs: Mapping[str, Job],
    compute: Compute,
    group: Manifest | None = None,
    saved: Mapping[str, Run] = {},
) -> Any:
    """Train whatever the folder lacks, and seal it. A job goes in the subfolder of its key."""
    with open_pool(compute, list(jobs.values())) as pool, place as folder, _resumable(folder):
        for member, run in saved.items():
            groups.adopt(run, folder / member)
        labels = dict(zip(group["members"], group["labels"], strict=True)) if group else {}
        runs = [_opened(folder / member, job, labels.get(member)) for member, job in jobs.items()]
        if group:
            folders.begin(folder, folders.strict_json(group))
        _train(runs, pool, compute)
        manifest = folders.read_manifest(folder)
        if manifest["kind"] == "compare":
            groups.seal(folder, manifest, comparisons.findings(folder, manifest))
        elif manifest["kind"] == "sweep":
            _rerun_winners(folder, manifest, pool, compute)
        return groups.load_run(folder)


def _rerun_winners(folder: Path, manifest: Manifest, pool: Pool, compute: Compute) -> None:
    """The best of many noisy cells looks better than it is, so it is trained on fresh seeds."""
    cells, builder = [groups.open_run(folder / each) for each in manifest["members"]], JobBuilder()
    metric = manifest["select"] or ranking.telling_metric(cells)
    fields = ranking.fields(cells, metric)
    names = [f"best-{number + 1}" for number in range(len(fields))] if fields[1:] else ["best"]
    reruns = {field[0]: name for field, name in zip(fields, names, strict=True)}
    entrants = contest.entrants(manifest, cells, fields)
    for entrant in entrants:
        reruns.setdefault(entrant.cells[0], f"fresh-{manifest['members'][entrant.cells[0]]}")
    runs = []
    for cell, name in reruns.items():
        is_begun = (folder / name / folders.MANIFEST).exists()
        if job := job_left(folder / name, builder) if is_begun else _fresh(cells[cell], builder):
            runs.append(_opened(folder / name, job, cells[cell].label))
    _train(runs, pool, compute)
    fresh = {cell: groups.open_run(folder / name) for cell, name in reruns.items()}
    manifest = manifest | {"winners": names}
    findings = ranking.summarise(
        manifest, metric, cells, fields, [fresh[each[0]] for each in fields]
    )
    if finalists := [entrant.cells[0] for entrant in entrants]:
        manifest["finalists"] = [reruns[cell] for cell in finalists]
        findings |= contest.summarise(findings, entrants, [fresh[cell] for cell in finalists])
    groups.seal(folder, manifest, findings)


def _fresh(winner: Run, builder: JobBuilder) -> Job:
    plan = builder.draft(resolve(saved_settings(winner.path, winner.manifest)))
    first = (int(winner.seeds.max()) + 1) % 2**62  # Wraps round well before the largest seed.
    return builder.complete(
        plan.with_settings(seeds=write_seeds(range(first, first + len(winner.seeds))))
    )


def _opened(folder: Path, job: Job, label: str | None) -> OpenRun:
    if (folder / folders.MANIFEST).exists():
        return OpenRun(job, RunWriter(folder, folders.read_manifest(folder)))
    settings, inputs = with_own_copies(job.settings)
    if isinstance(initial_q := settings.get("initial_q"), str | list):
        settings["initial_q"], inputs[settings["initial_q"]] = own_copy(initial_q, job.first_values)
    live = job.problem.live
    code = {"algorithm": job.algorithm.code, "env": job.problem.code}
    details = Manifest(
        kind="solve" if job.algorithm.solves else "train",
        title=f"{job.algorithm.name} on {env_title(settings)}",
        label=label or job.algorithm.name,
        settings=settings,
        seeds=len(job.seeds),
        predicts=job.algorithm.predicts,
        stochastic=job.problem.mdp is None or job.problem.mdp.is_stochastic,
        live_because=live.why_stepped if live else None,
        fingerprint=job.fingerprint,
        code={
            key: {"path": str(each.path), "checksums": each.checksums}
            for key, each in code.items()
            if each
        },
        episode_type=EPISODE.descr,
        clock=list(job.clock),
        continuing=job.is_continuing,
        drawn=job.problem.draw is not None,
        own_metrics=job.own_metrics,
    )
    if isinstance(job, SolverJob):
        details["actions"] = job.choices.names.actions.plain()
    return OpenRun(
        job, RunWriter.begin(folder, inputs, job.problem.mdp, job.problem.names, details)
    )


def job_left(folder: Path, builder: JobBuilder) -> Job | None:
    """The job that would finish a run, or None if it is finished."""
    manifest = folders.read_manifest(folder)
    if manifest["files"] is not None:
        return None
    if manifest["versions"]["rlcli"] != __version__:
        raise InputError(
            f"{folder} was begun by rlcli {manifest['versions']['rlcli']}, and only that version "
            f"can finish it. To train it anew: rlcli train {folder / 'config.yaml'}"
        )
    _refuse_changed_code(folder, manifest)
    RunWriter(folder, manifest).check_intact()
    plan = builder.draft(resolve(saved_settings(folder, manifest)))
    if plan.fingerprint.partition("/")[0] != manifest["fingerprint"].partition("/")[0]:
        raise InputError(
            f"the environment of {folder} has changed since the run began. Start a new run."
        )
    return builder.complete(plan)


def _train(open_runs: list[OpenRun], pool: Pool, compute: Compute) -> None:
    """Train whatever is missing, and seal each run."""
    for message in dict.fromkeys(_foreseen(open_run.job) for open_run in open_runs):
        if message:
            logger.warning(message)
    Scheduler(pool, compute, _seal).run(open_runs)


def _foreseen(job: Job) -> str | None:
    if job.algorithm.solves:
        return None
    note = job.solved and unreachable(job.solved.facts, job.scoring_steps, job.config.horizon)
    return f"Before training: {note['message']}" if note else None


def _seal(open_run: OpenRun) -> None:
    job, writer = open_run.job, open_run.writer
    run = writer.assemble()
    baselines, facts, ranges = Baselines(), Facts(), {}
    if job.solved and run.is_drawn:
        references = stacks.references_in(run.array("references"))
        baselines, facts = on_average(references), job.solved.facts.given(references)
        writer.manifest["best_return"] = known_mean(references["training"]["greedy_return"])
    elif solved := job.solved:
        baselines, facts, ranges = solved.baselines, solved.facts, solved.ranges
        writer.manifest["best_return"] = known_mean(solved.best_in_training(job.budget.max_steps))
    if job.predicted is not None and not run.is_drawn:
        writer.add_shared("exact_values", job.predicted[0])
    if job.problem.live and job.budget.in_steps:
        writer.manifest["continuing"] = _never_ended(run, job.budget.max_steps)
    if job.problem.live and run.has("baselines"):
        has_goal = not np.isnan(run.scores["greedy_success"]).all()
        if has_goal:  # A seed that was never told of a success had none.
            run.scores["greedy_success"] = np.nan_to_num(run.scores["greedy_success"])
            writer.add_shared("scores", run.scores)
        played, is_shaped = run.array("baselines"), job.config.shaping is not None
        baselines = sampled_baselines(played, run.names.actions, has_goal, is_shaped)
    if isinstance(job, SolverJob):
        solution = folders.strict_json(job.facts)
        writer.seal(run, summarise(run, baselines, [], ranges) | {"solution": solution})
        return
    live = job.problem.live
    facts = replace(facts, own_limit=live.kept_limit if live else job.problem.own_limit)
    writer.seal(run, summarise(run, baselines, diagnose(run, baselines, facts), ranges))


def _never_ended(run: Run, max_steps: int) -> bool:
    """Whether every episode lasted until it was cut at `max_steps`."""
    scores = run.scores
    return bool((scores["cut"] == scores["episodes"]).all()) and bool(
        (scores["episodes"] == scores["steps"] // max_steps).all()
    )


@contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    """If training stops, add the command that resumes it to the error."""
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
            command = folders.resume_command(folder, folders.read_manifest(folder)["kind"])
            note = HowToResume(f"Finished seeds are kept. Go on with:\n  {command}")
            note.folder = folder
            stop.add_note(note)
        raise


@contextmanager
def _blaming_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Outage(f"writing to {folder} failed: {error.strerror or error}.") from None


def saved_settings(folder: Path, manifest: Manifest) -> list[Setting]:
    """A run's settings as a layer. A Python file may read more than the run could keep, so an
    unchanged original is used in place of the run's copy."""
    settings = files_from(folder, manifest["settings"])
    folders.require(folder, manifest["inputs"])
    for key, code in manifest.get("code", {}).items():
        original, copies = Path(code["path"]), f"inputs/{key}/"
        kept = [name.removeprefix(copies) for name in manifest["inputs"] if name.startswith(copies)]
        if original in PASSED or all(
            checksum(original.parent / name) == checksum(folder / copies / name) for name in kept
        ):
            choice = settings[key] if isinstance(settings[key], dict) else {"name": settings[key]}
            settings[key] = choice | {"name": f"{original}:{choice['name'].rpartition(':')[2]}"}
    return layer(settings)


def _refuse_changed_code(folder: Path, manifest: Manifest) -> None:
    for key, code in manifest["code"].items():
        for name, as_begun in code["checksums"].items():
            for file in (Path(code["path"]).parent / name, folder / "inputs" / key / name):
                if checksum(file) not in (as_begun, None):
                    raise InputError(
                        f"{file} has changed since this run began, so its seeds would not match. "
                        "Undo the change, or start a new run."
                    )
