"""A sweep's cells, in order of merit."""

import math
from typing import Any

from rlcli.analysis.comparison import rank_key, tested
from rlcli.analysis.statistics import is_clear
from rlcli.store.run import Run

# A winner at one of these has nothing beyond it to try.
_NATURAL_ENDS = {
    "alpha": (1,),
    "gamma": (0, 1),
    "epsilon": (0, 1),
    "algorithm.lambda": (0, 1),
    "algorithm.n": (1,),
    "algorithm.planning_steps": (0,),
}


def fields(cells: list[Run], metric: str) -> list[list[int]]:
    """The cells of each environment, best first. Environments are never ranked together."""
    by_environment: dict[str, list[int]] = {}
    for number, cell in enumerate(cells):
        by_environment.setdefault(cell.manifest["fingerprint"], []).append(number)
    return [
        sorted(field, key=lambda number: rank_key(cells[number], metric))
        for field in by_environment.values()
    ]


def summarise(
    manifest: dict[str, Any], cells: list[Run], ranked: list[list[int]], reruns: list[Run]
) -> dict[str, Any]:
    metric = manifest["select"]
    entries = [
        {"settings": settings, "path": str(cell.path)}
        | {key: cell.summary[key] for key in ("metrics", "diverged", "never_ends")}
        for settings, cell in zip(manifest["cells"], cells, strict=True)
    ]
    winners = []
    for environment, (field, rerun) in enumerate(zip(ranked, reruns, strict=True)):
        gaps = tested(metric, [(cells[field[0]], cells[number]) for number in field[1:]])
        for rank, (number, gap) in enumerate(zip(field, [None, *gaps], strict=True), 1):
            # A diverged seed makes the variance so large that no test could tell anything apart.
            tied = gap is not None and not is_clear(gap) and not entries[number]["diverged"]
            entries[number] |= {"environment": environment, "rank": rank, "tied_with_best": tied}
        rivals = [entries[number] for number in field]
        edges = [key for key in manifest["grid"] if _on_edge(key, rivals)]
        winners.append(
            {
                "settings": rivals[0]["settings"],
                "path": str(rerun.path),
                "metrics": rerun.metrics,
                "baselines": rerun.summary["baselines"],
                "on_edge": [] if _is_optimal(rerun, metric) else edges,
            }
        )
    best = winners[0] if len(winners) == 1 else None
    return {
        "select": metric,
        "grid": manifest["grid"],
        "cells": entries,
        "best": best,
        "winners": winners,
    }


def _is_optimal(run: Run, metric: str) -> bool:
    """Then nothing better can lie beyond the grid."""
    best = run.optimal(metric)
    mean = (run.metrics[metric] or {}).get("mean")
    return best is not None and mean is not None and math.isclose(mean, best, rel_tol=1e-3)


def _on_edge(key: str, rivals: list[dict[str, Any]]) -> bool:
    """Whether the first of these is the lowest or highest number tried."""
    values = [cell["settings"][key] for cell in rivals]
    all_numbers = all(type(value) in (int, float) for value in values)
    if not all_numbers or len({repr(value) for value in values}) < 2:
        return False
    winner = values[0]
    return winner in (min(values), max(values)) and winner not in _NATURAL_ENDS.get(key, ())
