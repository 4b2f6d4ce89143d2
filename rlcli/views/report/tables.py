"""The figures of tables of states: on their grid, over their variables, or as a list."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rlcli.analysis.layout import Slicing, has_axes, lay_out
from rlcli.analysis.state_table import StateTable
from rlcli.views.report import axes, maps
from rlcli.views.report.states import states_plate
from rlcli.views.report.style import Offer, on_request


def table_offers(tables: list[StateTable], slicing: Slicing) -> Iterator[Offer]:
    """Maps of a grid share a figure. Each other table has its own, with its number if several."""
    on_grids = [] if slicing else [table for table in tables if table.grid]
    if on_grids:
        yield Offer("values", partial(maps.values_plate, on_grids))
    if visited := [table for table in on_grids if table.visits is not None]:
        yield Offer("visits", partial(maps.visits_plate, visited))
    for place, table in enumerate(tables):
        for offer in _offers(table, place, slicing, table in on_grids):
            if tables[1:]:
                offer = offer.renamed(f"{offer.name}-{place + 1}", after_title=f": {table.label}")
            yield offer


def _offers(table: StateTable, place: int, slicing: Slicing, is_mapped: bool) -> Iterator[Offer]:
    if not np.any(table.known):
        return
    layout = partial(lay_out, table, slicing, axes.LONGEST_SIDE)
    if not is_mapped and (slicing or has_axes(table)):
        laid = layout()
        if table.policy is not None:
            yield Offer("policy", partial(axes.policy_plate, table, laid))
        yield Offer("values", partial(axes.values_plate, table, laid))
        if axes.has_lines(laid):
            yield Offer("value-lines", partial(axes.lines_plate, table, laid))
        if axes.has_surface(laid):
            yield Offer("surface", partial(axes.surface_plate, table, laid))
        # Several fits have one log, and so the same visits.
        if table.visits is not None and (table.source == "learned" or not place):
            yield Offer("visits", partial(axes.visits_plate, table, laid))
        yield Offer("states", partial(states_plate, table, place), on_request)
    elif not is_mapped:
        yield Offer("states", partial(states_plate, table, place))
    if is_mapped and maps.has_wedges(table):
        yield Offer("q", partial(maps.q_plate, table), on_request)
    elif table.q is not None:
        yield Offer("q", lambda: axes.q_plate(table, layout()), on_request)
