"""Concluding a sweep. The best of many noisy cells looks better than it is, so it is trained again
on fresh seeds."""

from pathlib import Path

from rlcli.analysis import contest, ranking
from rlcli.compute.pools import Compute, Pool
from rlcli.config.layers import resolve
from rlcli.config.seeds import write_seeds
from rlcli.errors import quietly
from rlcli.jobs.job import Job
from rlcli.jobs.preparation import JobBuilder
from rlcli.running import runs
from rlcli.running.saved import job_left, saved_settings
from rlcli.store import folders, groups
from rlcli.store.groups import Group
from rlcli.store.manifest import Manifest
from rlcli.store.run import Run


def conclude(folder: Path, manifest: Manifest, pool: Pool, compute: Compute) -> Group:
    members, grid, swept = manifest["members"], manifest["grid"], manifest["cells"]
    cells = [groups.open_run(folder / member) for member in members]
    metric = manifest["select"] or ranking.telling_metric(cells)
    fields = ranking.fields(cells, metric)  # for each environment, its cells with the best first
    winners = [field[0] for field in fields]
    entrants = contest.entrants(grid, swept, cells, fields)
    finalists = [entrant.cells[0] for entrant in entrants]  # the best cell of each algorithm

    names = {cell: f"best-{n}" if winners[1:] else "best" for n, cell in enumerate(winners, 1)}
    names |= {cell: f"fresh-{members[cell]}" for cell in finalists if cell not in names}
    _train_again({folder / name: cells[cell] for cell, name in names.items()}, pool, compute)
    fresh = {cell: groups.open_run(folder / name) for cell, name in names.items()}

    manifest = manifest | {"winners": [names[cell] for cell in winners]}
    reruns = [fresh[cell] for cell in winners]
    findings = ranking.summarise(grid, swept, metric, cells, fields, reruns)
    if finalists:
        manifest["finalists"] = [names[cell] for cell in finalists]
        findings |= contest.summarise(findings, entrants, [fresh[cell] for cell in finalists])
    return groups.seal(folder, manifest, findings)


def _train_again(cells: dict[Path, Run], pool: Pool, compute: Compute) -> None:
    """Each into its folder, which a sweep that was stopped may have begun or finished."""
    builder, opened = JobBuilder(), []
    for folder, cell in cells.items():
        is_begun = folders.is_begun(folder)
        if job := job_left(folder, builder) if is_begun else _on_fresh_seeds(cell, builder):
            opened.append(runs.opened(folder, job, cell.label))
    runs.train(opened, pool, compute)


def _on_fresh_seeds(cell: Run, builder: JobBuilder) -> Job:
    first = (int(cell.seeds.max()) + 1) % 2**62  # Wraps round well before the largest seed.
    seeds = write_seeds(range(first, first + len(cell.seeds)))
    with quietly():
        plan = builder.draft(resolve(saved_settings(cell)))
        return builder.complete(plan.with_settings(seeds=seeds))
