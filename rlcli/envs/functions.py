"""A model from a start and two functions: the actions of a state, and what each may lead to."""

import dataclasses
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from numbers import Real
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.envs.search import Found, Malformed, Outcome, search
from rlcli.errors import InputError
from rlcli.mdp.model import MDP, Flags, Ints, from_arrays
from rlcli.mdp.names import Label, Labels, Names, Value

Actions = Iterable[Any] | Callable[[Any], Iterable[Any]]
Transitions = Callable[[Any, Any], Iterable[Outcome]]

MOST_STATES = 2_000_000  # Each is a Python object until the search is over.
_CHECK_EVERY = 500_000  # outcomes
_FORM = (
    "Give a list of (probability, next_state, reward), with terminated as an optional fourth. A "
    "state must be hashable: a tuple, not a list."
)


def from_functions(start: Any, actions: Actions, transitions: Transitions) -> MDP:
    if not callable(transitions):
        raise InputError("transitions must be a function of a state and an action.")
    legal_in = actions if callable(actions) else _always(actions)
    numbers: dict[Any, int] = {}
    checked_at = 0

    def moves(state: Any) -> Iterator[tuple[int, Iterable[Outcome]]]:
        for action in _distinct(legal_in(state), state):
            number, outcomes = numbers.setdefault(action, len(numbers)), transitions(state, action)
            if not hasattr(outcomes, "__iter__"):
                raise Malformed(state, number, outcomes)
            yield number, outcomes

    def watch(_: int, states: Sequence[Any], outcomes: int) -> None:
        nonlocal checked_at
        if len(states) > MOST_STATES:
            raise InputError(
                f"the search has passed the limit of {MOST_STATES:,} states, at "
                f"{reprlib.repr(states[-1])}. Give each variable of the state a bound."
            )
        if outcomes > checked_at + _CHECK_EVERY:
            checked_at = outcomes
            limits.check_model(len(states), len(numbers), outcomes)

    try:
        found = search(_starts(start), moves, watch)
    except Malformed as wrong:
        state, action = reprlib.repr(wrong.state), reprlib.repr(list(numbers)[wrong.action])
        raise InputError(
            f"transitions({state}, {action}) gave {reprlib.repr(wrong.outcome)}. {_FORM}"
        ) from None
    return _model(found, list(numbers))


def _always(actions: Any) -> Callable[[Any], Iterable[Any]]:
    listed = _distinct(actions, None)
    return lambda _: listed


def _distinct(actions: Any, state: Any) -> Iterable[Any]:
    if isinstance(actions, Iterable) and not isinstance(actions, str):
        listed = list(actions)
        with suppress(TypeError):
            # A set of text has another order in each process.
            return dict.fromkeys(sorted(listed, key=str) if isinstance(actions, set) else listed)
    what = "actions is" if state is None else f"actions({reprlib.repr(state)}) gave"
    raise InputError(f"{what} {reprlib.repr(actions)}. Give a list of numbers, names or tuples.")


def _starts(start: Any) -> dict[Any, float]:
    try:
        chances = start if isinstance(start, Mapping) else {start: 1}
        return {state: float(chance) for state, chance in chances.items() if chance != 0}
    except (TypeError, ValueError):
        raise InputError(
            f"start is {reprlib.repr(start)}. Give a state or {{state: chance}}. A state must be "
            "hashable: a tuple, not a list."
        ) from None


def _model(found: Found, actions: list[Any]) -> MDP:
    acting = np.bincount(found.state, minlength=len(found.states)) > 0
    possible = found.probability != 0
    terminated = (found.ending > 0) | ~acting[found.next_state]
    nowhere = np.array([state is None for state in found.states], bool) & ~acting
    target = np.where(possible & ~nowhere[found.next_state], found.next_state, found.state)
    used = acting | (found.start != 0) | (np.bincount(target, minlength=len(acting)) > 0)
    state_labels, state_number = _labelled(found.states, used, "states")
    action_labels, action_number = _labelled(actions, np.ones(len(actions), bool), "actions")
    return from_arrays(
        Names(state_labels, action_labels),
        np.bincount(state_number[used], found.start[used]),
        state_number[found.state] * len(actions) + action_number[found.action],
        probability=found.probability,
        next_state=state_number[target],
        reward=found.reward,
        terminated=terminated,
    )


def _labelled(things: list[Any], used: Flags, kind: str) -> tuple[Labels, Ints]:
    """Labels for those used, and each thing's number. Numbers, and tuples of them, are sorted."""
    order = np.flatnonzero(used).tolist()
    parts = {place: _parts(things[place]) for place in order}
    if all(isinstance(part, int | float) for each in parts.values() for part in each):
        order.sort(key=parts.__getitem__)
    number = np.zeros(len(things), np.int64)
    number[order] = np.arange(len(order))
    kept = [things[place] for place in order]
    sizes = set(map(len, parts.values()))
    if len(sizes) == 1 and 0 not in sizes and all(map(_is_record, kept)):
        fields = next(filter(None, map(_fields, kept)), ())
        labels = Labels.of_tuples(map(parts.__getitem__, order), fields)
    else:
        labels = Labels.of([_label(thing) for thing in kept])
    if len(set(map(str, labels))) < len(labels):
        texts = [str(label) for label in labels]
        twice = next(text for place, text in enumerate(texts) if labels.get(text) != place)
        raise InputError(f"two different {kind} are both written '{twice}'. Use one form for it.")
    return labels, number


def _is_record(thing: Any) -> bool:
    return isinstance(thing, tuple) or dataclasses.is_dataclass(thing)


def _fields(thing: Any) -> tuple[str, ...]:
    if isinstance(thing, tuple):
        return getattr(thing, "_fields", ())
    return tuple(field.name for field in dataclasses.fields(thing))


def _parts(thing: Any) -> tuple[Value, ...]:
    if not _is_record(thing):
        return (_value(thing),)
    parts = thing if isinstance(thing, tuple) else (getattr(thing, f) for f in _fields(thing))
    return tuple(map(_value, parts))


def _value(part: Any) -> Value:
    """In a type that can be saved, and that reads the same in every process."""
    if type(part) in (int, str, bool):
        return part  # type: ignore[no-any-return]
    if isinstance(part, Enum):
        return part.name
    if isinstance(part, np.generic):
        return _value(part.item())
    if isinstance(part, Real) and np.isfinite(number := float(part)):
        return int(number) if number.is_integer() else number
    if isinstance(part, frozenset):
        return f"{{{', '.join(sorted(str(_value(each)) for each in part))}}}"
    if _is_record(part):
        return f"({', '.join(map(str, _parts(part)))})"
    return str(part)


def _label(thing: Any) -> Label:
    value = _value(thing)
    return value if type(value) is int else str(value)
