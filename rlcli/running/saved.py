"""From a run folder back to the settings, and the job, that it was begun with."""

from pathlib import Path

from rlcli import __version__
from rlcli.config.files import files_from
from rlcli.config.layers import layer, resolve
from rlcli.config.merging import Setting
from rlcli.errors import InputError
from rlcli.jobs.job import Job
from rlcli.jobs.preparation import JobBuilder
from rlcli.plugins.code import PASSED, checksum
from rlcli.store import folders
from rlcli.store.manifest import Manifest
from rlcli.store.run import Run
from rlcli.store.writer import RunWriter


def saved_settings(run: Run) -> list[Setting]:
    """As a layer, over which other settings can go."""
    return _settings_in(run.path, run.manifest)


def job_left(folder: Path, builder: JobBuilder) -> Job | None:
    """The job that would finish a run, or None if it is finished."""
    manifest = folders.read_manifest(folder)
    if folders.is_finished(manifest):
        return None
    if manifest["versions"]["rlcli"] != __version__:
        raise InputError(
            f"{folder} was begun by rlcli {manifest['versions']['rlcli']}, and only that version "
            f"can finish it. To train it anew: rlcli train {folder / 'config.yaml'}"
        )
    _refuse_changed_code(folder, manifest)
    writer = RunWriter(folder, manifest)
    writer.check_intact()
    writer.check_config()
    plan = builder.draft(resolve(_settings_in(folder, manifest)))
    if plan.fingerprint.partition("/")[0] != manifest["fingerprint"].partition("/")[0]:
        raise InputError(
            f"the environment of {folder} has changed since the run began. Start a new run."
        )
    return builder.complete(plan)


def _settings_in(folder: Path, manifest: Manifest) -> list[Setting]:
    """A user's Python file may read more than the run could keep a copy of. So the original is
    used in place of the copy, for as long as it is unchanged."""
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
            original, copy = Path(code["path"]).parent / name, folder / "inputs" / key / name
            for file, way_out in (
                (copy, "or start a new run"),
                (original, f"or move the file away while you resume, and {copy} is used"),
            ):
                if checksum(file) not in (as_begun, None):
                    raise InputError(
                        f"{file} has changed since this run began, so its seeds would not match. "
                        f"Undo the change, {way_out}."
                    )
