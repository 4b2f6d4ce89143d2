"""`--resume`"""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from rlcli.api.train import Progress
from rlcli.compute.pools import Compute
from rlcli.errors import InputError, logger
from rlcli.jobs.preparation import JobBuilder
from rlcli.running import runner
from rlcli.running.saved import job_left
from rlcli.store import folders, groups


def resume(
    path: str | os.PathLike[str],
    *,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = None,
) -> Any:
    """Finish a run, comparison or sweep that was stopped, with the results of an unbroken one."""
    folder, compute, builder = Path(path), Compute(workers, cluster, progress), JobBuilder()
    if folders.is_finished(folders.read_manifest(folder)):
        logger.warning(f"{folder} was already finished.")
        return groups.load_run(folder)
    folder = _group_of(folder) or folder
    with folders.held(folder):
        manifest = folders.read_manifest(folder)
        if folders.is_finished(manifest):  # Another process finished it in the meantime.
            return groups.load_run(folder)
        if manifest["kind"] == "fit":
            raise InputError(f"{folder} is a fit, which cannot be resumed. Fit the log again.")
        members = manifest.get("members", ["."])
        jobs = {each: job for each in members if (job := job_left(folder / each, builder))}
        return runner.run_jobs(nullcontext(folder), jobs, compute)


def _group_of(run: Path) -> Path | None:
    """The unfinished comparison or sweep that a run is part of, whose lock covers the run."""
    parent = Path(os.path.normpath(run / ".."))
    if not folders.is_begun(parent):
        return None
    manifest = folders.read_manifest(parent)
    return parent if "members" in manifest and not folders.is_finished(manifest) else None
