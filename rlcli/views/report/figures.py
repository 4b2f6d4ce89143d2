"""Which figures a result gets, and turning them into pictures."""

import io
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rlcli.analysis.convergence import Convergence
from rlcli.analysis.layout import Slicing
from rlcli.analysis.seed_view import SeedView
from rlcli.analysis.state_table import StateTable
from rlcli.errors import InputError, logger
from rlcli.store.groups import Group, open_run
from rlcli.store.run import Run, UnfinishedRun
from rlcli.views import work
from rlcli.views.report import style
from rlcli.views.report.contests import contest_offers
from rlcli.views.report.curves import curve_offers
from rlcli.views.report.findings import Result
from rlcli.views.report.rounds import convergence_plate, round_offers
from rlcli.views.report.spread import spread_plate
from rlcli.views.report.states import prediction_plate
from rlcli.views.report.style import Offer, Plate, on_request
from rlcli.views.report.sweeps import sweep_offers
from rlcli.views.report.tables import table_offers
from rlcli.views.report.work import work_offers
from rlcli.views.table_words import named_for_figures
from rlcli.wording import name_of

_MOST_WINNERS = 7
_MOST_CELLS = 14
_MOST_TABLES = 8  # Each gets a panel or a figure of its own.


class Picture(NamedTuple):
    name: str
    plate: Plate
    png: bytes
    svg: bytes


def pictures(
    result: Result, also: Collection[str], slicing: Slicing
) -> tuple[list[Picture], list[str]]:
    """The telling figures and those asked for, and the names of the rest."""
    offered = list(_offers(result, slicing))
    asked = [offer for name in also for offer in _called(name, offered)]
    wanted = [offer for offer in offered if offer in asked or offer.is_telling()]
    with _drawing():
        drawn = [_render(offer) for offer in wanted]
    return drawn, [offer.name for offer in offered if offer not in wanted]


def names_of(result: Result) -> list[str]:
    return [offer.name for offer in _offers(result, Slicing())]


def plate(result: Result, name: str | None, slicing: Slicing) -> Plate:
    """One figure, by default the report's first."""
    offered = list(_offers(result, slicing))
    if name is None and slicing:
        name = next((offer.name for offer in offered if "values" in offer.name), None)
    first, *others = offered[:1] if name is None else _called(name, offered)
    if others:
        names = ", ".join(offer.name for offer in (first, *others))
        raise InputError(f"there is a '{name}' figure for each run. Choose from: {names}.")
    with _drawing():
        return first.draw()  # Its layout stays free, so that the user can resize it.


def _called(name: str, offered: list[Offer]) -> list[Offer]:
    """`q` stands for `q-1`, `q-2` and so on, and a curve can be spelt as in `--curve`."""
    spelt = name.replace("_", "-")
    found = [offer for offer in offered if offer.name.replace("_", "-") == spelt] or [
        offer for offer in offered if offer.name.rstrip("0123456789") == f"{spelt}-"
    ]
    if not found and spelt in ("return", "length"):  # The main curve's file is called otherwise.
        found = [offer for offer in offered if offer.name == "learning"]
    if not found:
        names = ", ".join(offer.name for offer in offered)
        raise InputError(f"unknown figure '{name}'. Choose from: {names}.")
    return found


@contextmanager
def _drawing() -> Iterator[None]:
    with style.look(), warnings.catch_warnings(record=True) as complaints:
        # Matplotlib warns once for each letter that no font has.
        warnings.filterwarnings("always", "Glyph .* missing")
        yield
    if any("missing from" in str(each.message) for each in complaints):
        logger.warning(
            "Some names have letters that no font here can draw, so the PNG files show boxes. The "
            "SVG files and the page keep the names as text."
        )


def _render(offer: Offer) -> Picture:
    plate, png, svg = offer.draw(), io.BytesIO(), io.BytesIO()
    style.settle(plate.figure)
    plate.figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
    plate.figure.savefig(svg, format="svg", metadata={"Date": None})
    return Picture(offer.name, plate, png.getvalue(), svg.getvalue())


def _offers(result: Result, slicing: Slicing) -> Iterator[Offer]:
    if not isinstance(result, Run | Group):
        from rlcli.views.report.unsaved import unsaved_offers  # Saved results need no Numba.

        yield from unsaved_offers(result, slicing)
        return
    if isinstance(result, UnfinishedRun):
        raise InputError(f"{result.path} is unfinished, so it has no figures. Use its `scores`.")
    runs = [named_for_figures(result)] if isinstance(result, Run) else result.featured
    if not isinstance(result, Group) or result.kind != "sweep":
        yield from _run_offers(runs, slicing)
        return
    yield from _solver_offers(result)
    yield from contest_offers(result.summary, result.selected)
    yield from _finalist_offers(result)
    yield from sweep_offers(result.summary, result.selected)
    # In a contest, the curves and tables that tell are those of the finalists.
    for offer in (*_cell_offers(result), *_winner_offers(runs, slicing)):
        yield offer._replace(is_telling=on_request) if result.finalists else offer


def _solver_offers(sweep: Group) -> Iterator[Offer]:
    """For each environment: what its cells took, and how those of solvers converged."""
    environments = work.environments(sweep)
    for number, (name, cells) in enumerate(environments[:_MOST_WINNERS], 1):
        offers, keys = list(work_offers(cells)), work.varying(cells)
        if solved := [cell for cell in cells if cell["metrics"].get("rounds")][:_MOST_CELLS]:
            runs = [
                open_run(sweep.path / Path(cell["path"]).name).named(work.label_of(cell, keys))
                for cell in solved
            ]
            draw = partial(convergence_plate, list(map(Convergence.of, runs)))
            offers.append(Offer("cells-convergence", draw))
        prefix, where = (f"env-{number}-", f" on {name}") if environments[1:] else ("", "")
        for offer in offers:
            yield offer.renamed(prefix + offer.name, where).headed(where and name)


def _finalist_offers(sweep: Group) -> Iterator[Offer]:
    names = sweep.summary["environments"] if sweep.finalists else []
    ranked_by = sweep.selected.curve
    for environment, name in enumerate(names[:_MOST_WINNERS]):
        entries = zip(sweep.finalists, sweep.summary["by_algorithm"], strict=True)
        runs = [run for run, each in entries if each["environment"] == environment]
        prefix = f"env-{environment + 1}-algorithms" if names[1:] else "algorithms"
        if learners := [run for run in runs if run.kind == "train"]:
            for offer in curve_offers(learners, [ranked_by.name] if ranked_by else []):
                whose = "Each algorithm at its best, on fresh seeds."
                yield offer.renamed(f"{prefix}-{offer.name}", f" on {name}", whose).headed(name)


def _winner_offers(runs: list[Run], slicing: Slicing) -> Iterator[Offer]:
    whose = "The winners" if runs[1:] else "The winner"
    if runs[_MOST_WINNERS:]:
        whose = f"From the first {_MOST_WINNERS} of {len(runs):,} winners"
    fresh = "" if all(run.solves for run in runs) else ", on fresh seeds"
    families = _families(runs[:_MOST_WINNERS])
    for number, family in enumerate(families, 1):
        prefix, where = (f"env-{number}-", f" ({family[0].title})") if families[1:] else ("", "")
        for offer in _run_offers(family, slicing, curves=["td_error"]):
            yield offer.renamed(prefix + offer.name, where, f"{whose}{fresh}.")


def _cell_offers(sweep: Group) -> Iterator[Offer]:
    """For each environment's best cells: the main curve, and the one that ranked them."""
    environments, ranked_by = len(sweep.summary["winners"]), sweep.selected.curve
    for environment in range(min(environments, _MOST_WINNERS)):
        cells = [cell for cell in sweep.summary["cells"] if cell["environment"] == environment]
        most = _MOST_CELLS if len(cells) <= _MOST_CELLS else _MOST_CELLS // 2
        runs = [open_run(sweep.path / Path(c["path"]).name) for c in cells if c["rank"] <= most]
        if not (runs := [run for run in runs if not run.solves]):
            continue
        which = f"{len(runs)} of the best cells." if cells[len(runs) :] else "Each cell."
        prefix = f"env-{environment + 1}-cells" if environments > 1 else "cells"
        name = work.environments(sweep)[environment][0] if environments > 1 else ""
        where = name and f" on {name}"
        part = f"{len(runs)} of {len(cells):,} cells" if cells[len(runs) :] else ""
        heading = ", ".join(filter(None, [name, part]))
        for offer in curve_offers(runs, [ranked_by.name] if ranked_by else []):
            yield offer.renamed(f"{prefix}-{offer.name}", f", by cell{where}", which).headed(
                heading
            )


def _families(runs: list[Run]) -> list[list[Run]]:
    """Runs that can share axes: their environments have one name and one size."""
    families: dict[object, list[Run]] = {}
    for run in runs:
        name, grid = name_of(run.settings["env"]), run.names.grid
        size = (grid.height, grid.width) if grid else None
        families.setdefault((name, size), []).append(run)
    return list(families.values())


def _run_offers(
    runs: list[Run], slicing: Slicing, curves: list[str] | None = None
) -> Iterator[Offer]:
    others: list[Offer] = []
    if learners := [run for run in runs if run.kind == "train"]:
        main, *others = curve_offers(learners, curves)
        yield main
        if all(run.has("exact_values") for run in learners):
            yield Offer("predictions", partial(prediction_plate, learners))
        if any(len(run.scores) > 1 for run in learners):
            yield Offer("spread", partial(spread_plate, learners))
    left_out = (
        f"Only the first {_MOST_TABLES} runs have such a figure." if runs[_MOST_TABLES:] else ""
    )
    tables = [StateTable.of_seed(SeedView.of(run, None)) for run in runs[:_MOST_TABLES]]
    for offer in table_offers(tables, slicing):
        yield offer.renamed(offer.name, before_caption=left_out)
    yield from round_offers([Convergence.of(r) for r in runs[:_MOST_TABLES] if r.solves], slicing)
    yield from others
