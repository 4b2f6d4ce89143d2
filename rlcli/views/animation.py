"""An episode as a GIF: the environment's own pictures, or a ring that moves over the values."""

from contextlib import ExitStack
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from rlcli.analysis.layout import Slicing, has_axes, lay_out
from rlcli.analysis.seed_view import SeedView
from rlcli.analysis.state_table import StateTable
from rlcli.envs.registry import BUILT_IN
from rlcli.errors import InputError, logger
from rlcli.exports.episode import MOST_STEPS, Episode, Film, NoPictures, filmed, played
from rlcli.formats.files import atomically, refuse_existing
from rlcli.views.report import axes as over_variables
from rlcli.views.report import maps, style
from rlcli.views.table_words import named_for_figures
from rlcli.wording import counted, name_of, number

_DPI = 130
_RING = "#ff5a1f"
_SLOWEST, _FASTEST = 3, 25  # frames a second, for our own drawing
_USUAL_SECONDS = 10
_SHORTEST_FRAME, _PAUSE = 20, 1200  # milliseconds. Browsers slow down any shorter frame.

Places = dict[int, tuple[Axes, int, int]]  # for a row of the table: its panel, across and down


def write_gifs(views: list[SeedView], file: Path, force: bool) -> dict[Path, str]:
    """One for each run, and a sentence on its episode."""
    if file.suffix.lower() != ".gif":
        raise InputError(f"--gif {file}: give a name that ends in .gif.")
    files = [file.with_stem(f"{file.stem}-{view.run.path.name}") for view in views]
    files = files if files[1:] else [file]
    for each, view in zip(files, views, strict=True):
        refuse_existing(each, force, "name")
        if view.run.predicts:
            raise InputError(f"--gif: {view.run.path} learned values, and has no policy to play.")
    with ExitStack() as drafts:  # No file appears unless all can be written.
        return {
            each: _write(view, drafts.enter_context(atomically(each)))
            for each, view in zip(files, views, strict=True)
        }


def _write(view: SeedView, file: Path) -> str:
    film = _film(view)
    durations = [max(_SHORTEST_FRAME, round(1000 / film.per_second))] * len(film.frames)
    durations[-1] += _PAUSE
    first, *rest = film.frames
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    steps = counted(len(rest), "step")
    if film.has_ended:
        return f"It shows one episode of {steps}, with a return of {number(film.reward)}."
    if len(rest) == MOST_STEPS < view.run.scoring_steps:
        return f"It shows the first {steps} of one episode, which earn {number(film.reward)}."
    return f"It shows one episode, cut off after {steps}, with a return of {number(film.reward)}."


def _film(view: SeedView) -> Film:
    run, table = view.run, StateTable.of_seed(replace(view, run=named_for_figures(view.run)))
    if table.grid and name_of(run.settings.get("env", "")) in BUILT_IN:
        return _drawn(table, played(run, view.position))
    try:
        return filmed(run, view.position)
    except NoPictures as why:
        is_flat = has_axes(table) and lay_out(table, Slicing(), over_variables.LONGEST_SIDE).up
        if run.has("weights") or not (table.grid or is_flat):
            raise InputError(
                f"--gif: {run.title} has no grid to draw, and it cannot draw itself: {why}."
            ) from None
        if "install" in str(why):
            logger.warning(f"This is rlcli's own drawing. For the environment's: {why}.")
    return _drawn(table, played(run, view.position))


def _drawn(table: StateTable, episode: Episode) -> Film:
    rows = [episode.steps[0].row, *(step.next_row for step in episode.steps)]
    totals = list(accumulate(step.reward for step in episode.steps))
    captions = ["Start"] + [
        f"Step {count}: {style.short(step.action, 16)}, reward {number(step.reward)}, "
        f"return {number(total)}"
        for count, (step, total) in enumerate(zip(episode.steps, totals, strict=True), 1)
    ]
    with style.look():
        figure, places = _on_grid(table, rows) if table.grid else _on_variables(table, rows)
        style.settle(figure)
        strip = Figure(figsize=(figure.get_figwidth(), 0.4))
        caption = strip.text(0.5, 0.5, "", size=11, ha="center", va="center")
        scene, below = _Canvas(figure), _Canvas(strip)
        frames: list[Image.Image] = []
        for row, words in zip(rows, captions, strict=True):
            caption.set_text(words)
            rings = [_ring(*places[row])] if row in places else []
            frame = Image.fromarray(np.vstack([scene.showing(rings), below.showing([caption])]))
            # With one palette, a GIF holds only what changes from frame to frame.
            frames.append(
                frame.quantize(palette=frames[0] if frames else None, dither=Image.Dither.NONE)
            )
    speed = np.clip(len(rows) / _USUAL_SECONDS, _SLOWEST, _FASTEST)
    return Film(frames, float(speed), totals[-1], episode.has_ended)


def _on_grid(table: StateTable, rows: list[int]) -> tuple[Figure, Places]:
    grid = table.grid
    assert grid is not None
    figure = maps.values_plate([replace(table, seed=None)]).figure  # With no seed, no path.
    cells = {row: divmod(row % (grid.height * grid.width), grid.width) for row in rows if row >= 0}
    return figure, {row: (figure.axes[0], across, down) for row, (down, across) in cells.items()}


def _on_variables(table: StateTable, rows: list[int]) -> tuple[Figure, Places]:
    """What is not drawn is held at the start's values. Off that slice there is no ring."""
    layout = lay_out(table, Slicing(), over_variables.LONGEST_SIDE)
    if layout.fixed and rows[0] >= 0 and table.known[rows[0]]:
        start = {name: values[places[rows[0]]] for name, values, places in table.variables}
        held = Slicing(fix={name: start[name] for name in layout.fixed})
        if (own := lay_out(table, held, over_variables.LONGEST_SIDE)).up:
            layout = own
    figure = over_variables.values_plate(table, layout).figure
    return figure, {
        int(panel.rows[down, across]): (axes, across, down)
        for panel, axes in zip(layout.panels, figure.axes, strict=False)
        for down, across in np.argwhere(np.isin(panel.rows, rows) & (panel.rows >= 0)).tolist()
    }


def _ring(axes: Axes, across: int, down: int) -> Any:
    cell = np.abs(np.diff(axes.transData.transform([(0, 0), (1, 1)]), axis=0)).min()  # pixels
    points = max(0.85 * cell * 72 / _DPI, 8)
    look: dict[str, Any] = {"color": _RING, "fillstyle": "none", "clip_on": False}
    return axes.plot(across, down, "o", markersize=points, markeredgewidth=3, **look)[0]


class _Canvas:
    """A figure that is drawn once, to put moving parts on."""

    def __init__(self, figure: Figure) -> None:
        figure.set_dpi(_DPI)
        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
        self._figure, self._canvas = figure, canvas
        self._still = canvas.copy_from_bbox(figure.bbox)

    def showing(self, parts: list[Any]) -> Any:
        self._canvas.restore_region(self._still)
        for part in parts:
            self._figure.draw_artist(part)
        return np.array(self._canvas.buffer_rgba())[..., :3]
