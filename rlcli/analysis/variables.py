"""The variables of a table's states, including those that are only written in their names."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from rlcli.mdp.names import Grid, Labels, Value, Variable

NO_PLACE = -1  # of a state that lacks the variable, as "end" does among pairs

_BRACKETS = re.compile(r"[()\[\]]")
_INTERVAL = re.compile(r"\([^(),]+,[^(),]+\]|\[[^(),]+,[^(),]+\)")  # such as pandas' bin (15, 30]
_NUMBER = re.compile(r"[+-]?\d{1,15}(\.\d+)?(e[+-]?\d\d?)?", re.ASCII)


def variables_of(labels: Labels, grid: Grid | None = None) -> list[Variable]:
    found = list(labels.variables)
    if grid:
        cell = found.pop()
        rows, columns = np.divmod(cell.places, grid.width)
        found += [
            Variable("row", range(grid.height), rows),
            Variable("column", range(grid.width), columns),
        ]
    parts = [part for variable in found for part in _taken_apart(variable)]
    uses = Counter(part.name for part in parts)
    return [
        part._replace(name=f"{part.name}[{place}]") if uses[part.name] > 1 else part
        for place, part in enumerate(parts)
    ]


def are_numbers(values: Iterable[Value]) -> bool:
    if isinstance(values, range):
        return True
    return not any(isinstance(value, str) for value in values)


def _taken_apart(variable: Variable) -> list[Variable]:
    """Names such as "7", "(3, worn)" or "stock=3, day=mon", where most of them are alike."""
    if are_numbers(variable.values):
        return [variable]
    written = [_parts(str(value)) for value in variable.values]
    shapes = [_shape(parts) for parts in written]
    shape, count = Counter(shapes).most_common(1)[0]
    # The spare states of a live environment can outnumber those that it was seen to have.
    spare = sum(str(value).startswith("other ") for value in variable.values)
    if spare and (others := Counter(filter(None, shapes))):
        shape, count = others.most_common(1)[0]
    if not shape or 2 * count <= len(shapes) - spare:
        return [variable]
    alike = [place for place, own in enumerate(shapes) if own == shape]
    taken = []
    for position, key in enumerate(shape):
        values, among = _levels([written[place][position][1] for place in alike])
        places = np.full(len(written), NO_PLACE)
        places[alike] = among
        name = key or (f"{variable.name}[{position}]" if shape.count("") > 1 else variable.name)
        taken.append(Variable(name, values, places[variable.places]))
    return taken


def _parts(name: str) -> list[tuple[str, str]]:
    """Each part's key, which may be empty, and its value."""
    if _INTERVAL.fullmatch(name):
        return [("", name)]
    pieces = (piece.rpartition("=") for piece in _BRACKETS.sub("", name).split(","))
    return [(key.strip(), value.strip()) for key, _, value in pieces]


def _shape(parts: list[tuple[str, str]]) -> tuple[str, ...]:
    """The keys. There are none for a name that is just a word."""
    is_word = len(parts) == 1 and (parts[0][0] or not _NUMBER.fullmatch(parts[0][1]))
    return () if is_word else tuple(key for key, _ in parts)


def _levels(texts: list[str]) -> tuple[list[Value], list[int]]:
    """The distinct values, and each text's place among them. Only numbers are sorted."""
    value_of: dict[str, Value] = {text: text for text in texts}
    with suppress(ValueError):
        value_of = {text: _number(text) for text in value_of}
    values = list(dict.fromkeys(value_of.values()))
    if are_numbers(values):
        values.sort()
    place = {value: number for number, value in enumerate(values)}
    return values, [place[value_of[text]] for text in texts]


def _number(text: str) -> Value:
    if not _NUMBER.fullmatch(text):
        raise ValueError(text)
    return int(text) if text.lstrip("+-").isdecimal() else float(text)
