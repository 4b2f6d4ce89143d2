"""The grid of a sweep: for each swept key, a setting for each value to try."""

import math
from typing import Any

from rlcli import limits
from rlcli.config.layers import RIVALS, layer
from rlcli.config.merging import LENGTHS, Setting
from rlcli.errors import InputError, located
from rlcli.options import option_spelling

Axes = dict[str, list[Setting]]


def sweep_axes(from_file: list[Setting], overrides: list[Setting]) -> Axes:
    """A key that is overridden has that one value, and is no longer swept."""
    axes: Axes = {}
    for setting in [*from_file, *overrides]:
        if setting.head == "sweep":
            kept = axes if setting.part else {}  # `sweep.alpha` adds to a grid; `sweep` is one.
            with located(setting.where):
                axes = kept | _axes_in(setting)
    overridden = {setting.key for setting in overrides}
    overridden |= {RIVALS[key] for key in overridden & set(RIVALS)}
    for key in overridden & set(axes):
        if any(setting.head == "sweep" and key in _axes_in(setting) for setting in overrides):
            raise InputError(f"{key} is both set and swept. Leave one of them out.")
    wholes_first = sorted(axes, key=lambda key: "." in key)
    axes = {key: axes[key] for key in wholes_first if key not in overridden}
    if not axes:
        raise InputError("there is no grid to try. Add one such as `sweep: {alpha: [0.1, 0.5]}`.")
    for part in [*overrides, *(axis[0] for axis in axes.values())]:
        if undone := next((key for key in axes if _undoes(part, axes[key])), None):
            raise InputError(
                f"{part.key} would replace what the sweep's {undone} gives each cell. Leave one "
                "of them out."
            )
    limits.at_most(limits.SWEEP_CELLS, math.prod(map(len, axes.values())), "sweep cells")
    return axes


def _undoes(part: Setting, axis: list[Setting]) -> bool:
    """Whether a dotted setting would overwrite this axis's values, and so make its labels false."""
    swept = axis[0]
    if not part.part or part.head != swept.head or part is swept:
        return False
    if swept.part:
        both = {part.part, swept.part}
        are_lengths = both <= LENGTHS and part.head in ("alpha", "epsilon")
        return are_lengths or len(set(map(option_spelling, both))) == 1
    blocks = [each.value for each in axis if isinstance(each.value, dict)]
    keys = {option_spelling(key) for block in blocks for key in block}
    return part.part == "name" or option_spelling(part.part) in keys


def _axes_in(sweep: Setting) -> Axes:
    grid = {sweep.part: sweep.value} if sweep.part else sweep.value
    if not isinstance(grid, dict):
        raise InputError("give a list of values for each key, such as {alpha: [0.1, 0.5]}.")
    layer(dict.fromkeys(grid))  # Refuses a key that is there in two spellings.
    axes = [_axis(written, values, sweep) for written, values in grid.items()]
    return {axis[0].key: axis for axis in axes}


def _axis(written: object, values: Any, sweep: Setting) -> list[Setting]:
    if not isinstance(values, list) or not values:
        raise InputError(f"{written} needs a list of values, such as [0.1, 0.5].")
    axis = []
    for value in values:
        [setting] = layer({written: value})
        axis.append(setting._replace(place=sweep.where, folder=sweep.folder))
    if axis[0].head in ("seeds", "sweep", "select"):
        raise InputError(f"{written} cannot be swept. Every cell runs the same seeds.")
    if len({repr(setting.value) for setting in axis}) < len(axis):
        raise InputError(f"{written} lists a value twice.")
    return axis
