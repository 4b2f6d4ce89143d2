"""The steps that train, compare, sweep and resume share: from plans to a finished folder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from rlcli import limits
from rlcli.compute.first_run import compile_ahead
from rlcli.compute.pools import Compute, Outage
from rlcli.compute.scheduler import open_pool
from rlcli.errors import HowToResume, InputError, RunFailed, SeedFailed
from rlcli.jobs.job import Job
from rlcli.jobs.plan import Plan
from rlcli.jobs.preparation import JobBuilder
from rlcli.running import comparisons, runs, winners
from rlcli.store import folders, groups
from rlcli.store.manifest import Manifest
from rlcli.store.run import Run
from rlcli.store.writer import holds_results

_BYTES_AN_OUTCOME = 24  # of a saved model


def check_size(plans: Sequence[Plan], out: Path | None, more_bytes: int = 0) -> None:
    for limit, unit in ((limits.EPISODES, "episodes"), (limits.STEPS, "steps")):
        asked = sum(len(plan.seeds) * (getattr(plan.config, unit) or 0) for plan in plans)
        limits.at_most(limit, asked, f"{unit} in all")
    outcomes = sum(len(plan.problem.mdp.reward) for plan in plans if plan.problem.mdp)
    results = sum(len(plan.seeds) * plan.bytes_a_seed for plan in plans)
    limits.check_disk(more_bytes + _BYTES_AN_OUTCOME * outcomes + results, out or folders.RUNS)


def jobs_for(
    plans: Sequence[Plan],
    builder: JobBuilder,
    compute: Compute,
    out: Path | None,
    more_bytes: int = 0,
) -> list[Job]:
    """Do the slow part of preparing, once it is known that the results will fit on the disk."""
    check_size(plans, out, more_bytes)
    compile_ahead(plans, compute)
    return [builder.complete(plan) for plan in plans]


def run_job(job: Job, compute: Compute, out: Path | None) -> Run:
    """One run in a new folder."""
    place = folders.new_folder(out, Path(job.env_title).stem, job.algorithm.name)
    run: Run = run_jobs(place, {".": job}, compute)
    return run


def run_jobs(
    place: AbstractContextManager[Path],
    jobs: Mapping[str, Job],
    compute: Compute,
    group: Manifest | None = None,
    saved: Mapping[str, Run] = {},
) -> Any:
    """Train whatever the folder lacks, and seal it.

    Each job, and a copy of each `saved` run, goes in the subfolder that its key names. `group` is
    the manifest of a new comparison or sweep.
    """
    with open_pool(compute, list(jobs.values())) as pool, place as folder, _resumable(folder):
        for member, run in saved.items():
            groups.adopt(run, folder / member)
        labels = dict(zip(group["members"], group["labels"], strict=True)) if group else {}
        opened = [runs.opened(folder / name, job, labels.get(name)) for name, job in jobs.items()]
        if group:
            folders.begin(folder, group)
        runs.train(opened, pool, compute)
        manifest = folders.read_manifest(folder)
        if manifest["kind"] == "compare":
            return comparisons.conclude(folder, manifest)
        if manifest["kind"] == "sweep":
            return winners.conclude(folder, manifest, pool, compute)
        return groups.open_run(folder)


@contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    """If training stops, add to the error how to go on. A folder with no results is removed."""
    is_new = not folders.is_begun(folder)
    try:
        with _blaming_disk(folder):
            yield
    except (KeyboardInterrupt, InputError, RunFailed, MemoryError) as stop:
        if not folders.is_begun(folder):
            raise
        is_from_outside = isinstance(stop, KeyboardInterrupt | Outage)
        if is_new and not is_from_outside and not holds_results(folder):
            folders.abandon(folder)
        elif isinstance(stop, RunFailed) and not isinstance(stop, Outage | SeedFailed):
            stop.add_note(
                f"Finished seeds are kept in {folder}, but --resume would meet the same error. Fix "
                "its cause, and start again."
            )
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
