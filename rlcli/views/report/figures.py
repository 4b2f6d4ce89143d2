"""Which figures a result gets, and turning them into pictures."""

import io
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import matplotlib.style

from rlcli.errors import logger
from rlcli.store.groups import Group, featured_runs, open_run
from rlcli.store.run import Run
from rlcli.views.report import style
from rlcli.views.report.curves import curve_plates
from rlcli.views.report.maps import map_plates
from rlcli.views.report.spread import spread_plate
from rlcli.views.report.states import prediction_plate, states_plate
from rlcli.views.report.style import Plate
from rlcli.views.report.sweeps import sweep_plates
from rlcli.wording import env_title, name_of

_MOST_WINNERS = 7
_MOST_CELLS = 14
_MOST_TABLES = 8  # Each gets a panel or a figure of its own.


class Picture(NamedTuple):
    plate: Plate
    png: bytes
    svg: bytes


def pictures(result: Run | Group) -> list[Picture]:
    with (
        matplotlib.style.context(["default", style.look()]),
        warnings.catch_warnings(record=True) as complaints,
    ):
        # Matplotlib warns once for each letter that no font has.
        warnings.filterwarnings("always", "Glyph .* missing")
        drawn = [_render(plate) for plate in _plates(result)]
    if any("missing from" in str(each.message) for each in complaints):
        logger.warning(
            "Some names have letters that no font here can draw, so the PNG files show boxes. The "
            "SVG files and the page keep the names as text."
        )
    return drawn


def _render(plate: Plate) -> Picture:
    png, svg = io.BytesIO(), io.BytesIO()
    plate.figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
    plate.figure.set_layout_engine(None)  # Laying out is half the work, and once is enough.
    plate.figure.savefig(svg, format="svg", metadata={"Date": None})
    return Picture(plate, png.getvalue(), svg.getvalue())


def _plates(result: Run | Group) -> Iterator[Plate]:
    runs = featured_runs(result)
    if not isinstance(result, Group) or result.kind != "sweep":
        yield from _run_plates(runs)
        return
    yield from sweep_plates(result.summary, result.selected)
    yield from _cell_plates(result)
    whose = "The winners" if runs[1:] else "The winner"
    if runs[_MOST_WINNERS:]:
        whose = f"From the first {_MOST_WINNERS} of {len(runs):,} winners"
    families = _families(runs[:_MOST_WINNERS])
    for number, family in enumerate(families, 1):
        for plate in _run_plates(family, curves=["td_error"]):
            caption = f"{whose}, on fresh seeds. {plate.caption}"
            if len(families) == 1:
                yield replace(plate, caption=caption)
            else:
                title = f"{plate.title} ({family[0].title})"
                yield replace(
                    plate, name=f"env-{number}-{plate.name}", title=title, caption=caption
                )


def _cell_plates(sweep: Group) -> Iterator[Plate]:
    """The curves of the best cells of each environment."""
    environments = len(sweep.summary["winners"])
    for environment in range(min(environments, _MOST_WINNERS)):
        cells = [cell for cell in sweep.summary["cells"] if cell["environment"] == environment]
        runs = [
            open_run(sweep.path / Path(c["path"]).name) for c in cells if c["rank"] <= _MOST_CELLS
        ]
        which = (
            f"The best {len(runs)} of {len(cells):,} cells" if cells[len(runs) :] else "Each cell"
        )
        prefix = f"env-{environment + 1}-cells" if environments > 1 else "cells"
        where = f" on {env_title(runs[0].settings)}" if environments > 1 else ""
        # Over several environments, every kind of curve for each would bury the result.
        for plate in curve_plates(runs, ["regret"] if environments > 1 else None):
            yield replace(
                plate,
                name=f"{prefix}-{plate.name}",
                title=f"{plate.title}, by cell{where}",
                caption=f"{which}. {plate.caption}",
            )


def _families(runs: list[Run]) -> list[list[Run]]:
    """Runs that can share axes: their environments have one name and one size."""
    families: dict[object, list[Run]] = {}
    for run in runs:
        name, grid = name_of(run.settings["env"]), run.names.grid
        size = (grid.height, grid.width) if grid else None
        families.setdefault((name, size), []).append(run)
    return list(families.values())


def _run_plates(runs: list[Run], curves: list[str] | None = None) -> Iterator[Plate]:
    others: Iterable[Plate] = ()
    if runs[0].kind != "fit":
        others = curve_plates(runs, curves)
        yield next(iter(others))
        if all(run.has("exact_values") for run in runs):
            yield prediction_plate(runs)
        if any(len(run.scores) > 1 for run in runs):
            yield spread_plate(runs)
    left_out = f" Only the first {_MOST_TABLES} runs are drawn so." if runs[_MOST_TABLES:] else ""
    for plate in _table_plates(runs[:_MOST_TABLES]):
        yield replace(plate, caption=plate.caption + left_out)
    yield from others


def _table_plates(runs: list[Run]) -> Iterator[Plate]:
    if on_grids := [run for run in runs if run.names.drawable]:
        yield from map_plates(on_grids)
    for place, run in enumerate(runs):
        if not run.names.drawable:
            yield states_plate(run, place, f"states-{place + 1}" if runs[1:] else "states")
