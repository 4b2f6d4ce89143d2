"""The cells of a sweep. A key that only some of them have a use for applies to those."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from rlcli.config.grid import Axes
from rlcli.config.layers import RIVALS, Resolved, layer, resolve
from rlcli.config.merging import Setting, merged
from rlcli.config.schema import RULE_WITH_OPTION
from rlcli.config.spelling import is_key
from rlcli.errors import InputError
from rlcli.jobs.plan import Plan
from rlcli.jobs.preparation import JobBuilder
from rlcli.jobs.unused import options_taken, point_out, without_options
from rlcli.options import option_spelling
from rlcli.running.saved import saved_settings
from rlcli.store.groups import Group
from rlcli.tasks.long_run import TWO_OBJECTIVES


class Cell(NamedTuple):
    settings: dict[str, Any]  # the swept ones that it uses
    resolved: Resolved
    plan: Plan


def cells_of(
    axes: Axes, from_file: list[Setting], overrides: list[Setting], builder: JobBuilder
) -> Iterator[Cell]:
    """Cells that differ only in keys that they have no use for are one cell."""
    grid, seen, unused = _Grid(axes, from_file, overrides), set(), []
    objectives: set[bool] = set()
    for swept in grid:
        resolved = grid.resolved(swept)
        plan = builder.draft(resolved)
        objectives.add(plan.config.discount is None)
        if len(objectives) > 1:
            raise InputError(f"sweep: its cells cannot be ranked: {TWO_OBJECTIVES}")
        unused.append((resolved.given.values(), plan.unused))
        settings = {each.key: each.value for each in swept if each.head not in plan.unused}
        if not settings:
            key = swept[0].head
            raise InputError(
                f"sweep: {key} has no effect, since {plan.unused[key]}. Sweep another key."
            )
        if (identity := repr(settings)) not in seen:
            seen.add(identity)
            yield Cell(settings, resolved, plan)
    point_out(unused)


def cells_again(sweep: Group, overrides: list[Setting], builder: JobBuilder) -> list[Cell]:
    """Those of a saved sweep, from its own copies of the user's files."""
    swept = {key.partition(".")[0] for key in sweep.summary["grid"]}
    for setting in overrides:
        if {setting.head, RIVALS.get(setting.head)} & {*swept, "sweep"}:
            raise InputError(
                f"{setting.key} would change the grid of {sweep.path}. Sweep a config for that."
            )
    select, cells = layer({"select": sweep.manifest["select"]}), []
    for settings, run in zip(sweep.swept, sweep.runs, strict=True):
        resolved = resolve([*saved_settings(run), *select, *overrides])
        cells.append(Cell(settings, resolved, builder.draft(resolved)))
    point_out((overrides, cell.plan.unused) for cell in cells)
    return cells


class _Grid:
    def __init__(self, axes: Axes, from_file: list[Setting], overrides: list[Setting]) -> None:
        self._axes, self._from_file, self._overrides = axes, from_file, overrides
        self._options: dict[str, set[str]] = {}
        named = [each for axis in axes.values() for each in axis if _names_algorithm(each)]
        self._known = {option for each in named for option in self._options_of(each)}

    def __iter__(self) -> Iterator[list[Setting]]:
        """The swept settings of each cell, without the options that its algorithm lacks."""
        fitting = (self._fitting(every, every) for every in product(*self._axes.values()))
        return iter({repr(swept): swept for swept in fitting}.values())

    def resolved(self, swept: Sequence[Setting]) -> Resolved:
        # An option of the algorithm or environment goes on top of whichever one the cell has.
        parts = [setting for setting in self._overrides if setting.part]
        own = [each for setting in swept for each in self._taken_apart(setting)]
        return resolve(self._fitting([*self._from_file, *self._overrides, *own, *parts], swept))

    def _taken_apart(self, swept: Setting) -> list[Setting]:
        """As in `compare`, `{name: sarsa, epsilon: 0}` is an algorithm and its own setting."""
        if swept.key != "algorithm" or not isinstance(swept.value, dict):
            return [swept]
        options = self._options_of(swept)
        keys = [key for key in swept.value if is_key(key) and option_spelling(key) not in options]
        settings = layer({key: swept.value[key] for key in keys})
        shared = {
            "algorithm",
            "seeds",
            "sweep",
            "select",
            *(key.split(".")[0] for key in self._axes),
        }
        for setting in settings:
            if {setting.head, RIVALS.get(setting.head)} & shared:
                raise InputError(f"{swept.where}: the sweep decides {setting.head} for every cell.")
        choice = {key: value for key, value in swept.value.items() if key not in keys}
        placed = [each._replace(place=swept.place, folder=swept.folder) for each in settings]
        return [swept._replace(value=choice), *placed]

    def _fitting(self, settings: Sequence[Setting], swept: Sequence[Setting]) -> list[Setting]:
        """The settings without the options that are meant for other cells. One that no cell has
        is kept, so that it is refused."""
        own = [self._options_of(each) for each in swept if _names_algorithm(each)]
        lacking = self._known - own[-1] if own else set()
        return without_options(_without_other_rules(settings, swept), lacking)

    def _options_of(self, naming: Setting) -> set[str]:
        if (identity := repr(naming)) not in self._options:
            first_env = [axis[0] for key, axis in self._axes.items() if key.startswith("env")]
            resolved = resolve([*self._from_file, *self._overrides, *first_env, naming])
            self._options[identity] = options_taken(resolved)
        return self._options[identity]


def _names_algorithm(setting: Setting) -> bool:
    return setting.head == "algorithm" and setting.is_naming


def _without_other_rules(settings: Sequence[Setting], swept: Sequence[Setting]) -> list[Setting]:
    """Where the exploration rule is swept, an option such as ucb's `c` goes to its own rule."""
    rule = merged(each for each in swept if each.key == "exploration").get("exploration")
    others = [key for key, owner in RULE_WITH_OPTION.items() if rule and owner != rule["name"]]
    return [each for each in settings if each.head != "exploration" or each.part not in others]
