"""A sweep's cells, in order of merit."""

import math
from pathlib import Path

from rlcli.analysis.comparison import tested
from rlcli.analysis.statistics import is_clearly_better
from rlcli.analysis.verdicts import headline, rank_key, stages, telling_metrics
from rlcli.store.manifest import Grid, Swept
from rlcli.store.run import Run
from rlcli.store.summaries import Cell, GroupSummary, Winner, mean_of
from rlcli.wording import brief, env_title

# A winner at one of these has nothing beyond it to try.
_NATURAL_ENDS = {
    "alpha": (1,),
    "gamma": (0, 1),
    "epsilon": (0, 1),
    "algorithm.lambda": (0, 1),
    "algorithm.n": (1,),
    "algorithm.planning_steps": (0,),
}


def telling_metric(cells: list[Run]) -> str:
    """What to rank by when the user did not say: the usual metric, unless it cannot differ."""
    stage = stages(cells[0])[-1]
    telling = [telling_metrics(stage, [cells[n] for n in each]) for each in by_environment(cells)]
    usual = headline(stage, cells[0])
    if any(usual in each for each in telling) or not all(telling):
        return usual
    return telling[0][0]


def by_environment(cells: list[Run]) -> list[list[int]]:
    numbers: dict[str, list[int]] = {}
    for number, cell in enumerate(cells):
        numbers.setdefault(cell.fingerprint, []).append(number)
    return list(numbers.values())


def fields(cells: list[Run], metric: str) -> list[list[int]]:
    """The cells of each environment, best first. Environments are never ranked together."""
    return [
        sorted(field, key=lambda number: rank_key(cells[number], metric))
        for field in by_environment(cells)
    ]


def summarise(
    grid: Grid,
    swept: Swept,
    metric: str,
    cells: list[Run],
    ranked: list[list[int]],
    reruns: list[Run],
) -> GroupSummary:
    entries: dict[int, Cell] = {}
    winners, higher_is_better = [], cells[0].declared[metric].higher_is_better
    for environment, (field, rerun) in enumerate(zip(ranked, reruns, strict=True)):
        gaps = tested(metric, [(cells[field[0]], cells[number]) for number in field[1:]])
        for rank, (number, gap) in enumerate(zip(field, [None, *gaps], strict=True), 1):
            run = cells[number].summary
            is_level = gap is not None and not is_clearly_better(gap, higher_is_better)
            entries[number] = Cell(
                settings=swept[number],
                path=run["path"],
                metrics=run["metrics"],
                diverged=run["diverged"],
                never_ends=run["never_ends"],
                environment=environment,
                rank=rank,
                # A diverged seed makes the variance so large that no test could tell it apart.
                tied_with_best=is_level and not run["diverged"],
            )
        winners.append(winner([entries[number] for number in field], rerun, metric))
    listed = [entries[number] for number in range(len(cells))]
    return GroupSummary(
        select=metric,
        higher_is_better=higher_is_better,
        grid=grid,
        cells=listed,
        environments=[_environment(listed, number, run) for number, run in enumerate(reruns)],
        best=winners[0] if len(winners) == 1 else None,
        winners=winners,
    )


def _environment(cells: list[Cell], number: int, run: Run) -> str:
    """Its name, with the swept settings that set it apart."""
    own, *others = (cell["settings"] for cell in cells if cell["environment"] == number)
    parts = [] if "env" in own else [env_title(run.settings)]
    for key, value in own.items():
        is_constant = all(other.get(key) == value for other in others)
        if key == "env":
            parts.append(Path(brief(value)).name if isinstance(value, str) else brief(value))
        elif is_constant and any(cell["settings"].get(key, value) != value for cell in cells):
            parts.append(f"{key.removeprefix('env.')} {brief(value)}")
    return " ".join(parts)


def winner(rivals: list[Cell], rerun: Run, metric: str) -> Winner:
    """The first of these cells, and its run on fresh seeds."""
    settings = rivals[0]["settings"]
    all_tie = len({mean_of(cell["metrics"], metric) for cell in rivals}) == 1
    edges = [key for key in settings if _on_edge(key, rivals) and not all_tie]
    return Winner(
        settings=settings,
        path=str(rerun.path),
        metrics=rerun.metrics,
        baselines=rerun.summary["baselines"],
        on_edge=[] if _is_optimal(rerun, metric) else edges,
    )


def _is_optimal(run: Run, metric: str) -> bool:
    """Whether it has the best score there is, so that no value beyond the grid can do better."""
    best, mean = 0.0 if metric == "value_gap" else run.optimal(metric), mean_of(run.metrics, metric)
    return best is not None and mean is not None and math.isclose(mean, best, rel_tol=1e-3)


def _on_edge(key: str, rivals: list[Cell]) -> bool:
    """Whether the first of these is the lowest or highest number tried."""
    values = [cell["settings"][key] for cell in rivals if key in cell["settings"]]
    all_numbers = all(type(value) in (int, float) for value in values)
    if not all_numbers or len({repr(value) for value in values}) < 2:
        return False
    best = values[0]
    return best in (min(values), max(values)) and best not in _NATURAL_ENDS.get(key, ())
