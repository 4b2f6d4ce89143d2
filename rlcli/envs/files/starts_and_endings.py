"""The options that every model file takes: where episodes start, and which states end them."""

from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from rlcli.errors import InputError, located, logger, some_of
from rlcli.mdp.model import Floats, start_from
from rlcli.mdp.names import Names
from rlcli.options import Probability, checked


def _share(written: Any) -> Any:
    if isinstance(written, str) and (written.endswith("%") or "/" in written):
        with suppress(ValueError, ZeroDivisionError):
            above, _, below = written.replace("%", "/100").partition("/")
            return float(above) / float(below)
    return written


Chance = Annotated[Probability, BeforeValidator(_share)]  # also 70% or 2/3


def as_names(listed: Any) -> list[str]:
    if listed is None:
        return []
    listed = listed.tolist() if isinstance(listed, np.ndarray) else listed
    return [str(name) for name in (listed if isinstance(listed, list | tuple) else [listed])]


def first_state(origin: object, names: Names) -> str:
    if len(names.states) > 1:
        logger.info(f"{origin} starts in its first state, '{names.states[0]}'. See env.start.")
    return str(names.states[0])


def start_of(names: Names, start: Any) -> Floats:
    """From a state, equally likely states, states with their chances, or a chance for each."""
    with located("start"):
        if isinstance(start, dict):
            return start_from(names, checked(dict[Any, Chance], start))
        listed = as_names(start)
        if not listed:
            raise InputError("it is empty. Name a state, or remove the key.")
        chances = _vector(names, listed)
        are_states = all(names.states.get(name) is not None for name in listed)
        has_repeats = len(set(listed)) < len(listed)
        if chances is None:
            if are_states and has_repeats:
                raise InputError(
                    "a state is listed twice. For chances, write {STATE: CHANCE, ...}."
                )
            return start_from(names, listed)
        if are_states and not has_repeats:
            raise InputError(
                f"[{', '.join(listed)}] may list states, or give a chance for each. Write "
                f"{{0: 0.5, 1: 0.5}} for both states, or {listed.index('1')} for that one alone."
            )
        return chances


def _vector(names: Names, listed: list[str]) -> Floats | None:
    """The list as a chance for each state, if it can be that."""
    if len(listed) != len(names.states) or len(listed) == 1:
        return None
    try:
        chances = np.array(checked(list[Chance], listed))
    except InputError:
        return None
    if abs(chances.sum() - 1) > 0.01 and all(names.states.get(n) is not None for n in listed):
        return None
    labels = list(map(str, names.states))
    if all(map(str.isdecimal, labels)):
        return chances[np.argsort(np.argsort(list(map(int, labels))))]
    logger.info(f"The chances in start are for the states in this order: {some_of(labels, 8)}.")
    return chances


def paying_ending(state: object, reward: float, once: str) -> InputError:
    """`once` says how this kind of file pays a reward on the way out."""
    return InputError(
        f"'{state}' is terminal, but acting there pays {reward:g}, which would be lost. To pay it "
        f"on arrival, add it to the steps that lead there and make this one 0. {once}To pay it for "
        "ever, take the state out of terminal."
    )
