"""What rlcli has to tell its user: errors, and news of work in progress."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

logger = logging.getLogger("rlcli")
_LIKE_A_TYPO = 0.8  # difflib's ratio


class _Explained(Exception):
    """An error whose message is complete, so that no traceback is shown."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows, in place of pages of rlcli's own code."""
        return [f"{type(self).__name__}: {self}", *getattr(self, "__notes__", ())]


class InputError(_Explained, ValueError):
    """The user's input is wrong. The message gives the place, the cause and the fix."""


class NoFiniteValue(InputError):
    """At γ 1 this problem has no optimum to report."""


class RunFailed(_Explained, RuntimeError):
    """The input was fine, but the work could not be finished."""


class EnvironmentFailed(RunFailed):
    """The user's environment raised an error."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"the environment failed. {self.cause}"


class SeedFailed(RunFailed):
    """A live environment failed in some seeds. The others can go on."""


class HowToResume(str):
    """The note on an error that stopped a run. In a notebook, it is rewritten as a Python call."""

    folder: Path


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """An error for a name that does not exist, with the nearest one that does.

    Unless that is very near, it may well be the wrong one, so the choices are listed too.
    """
    by_lower_case = {str(each).lower(): str(each) for each in known}
    typed, sentences = str(name).lower(), [f"unknown {kind} '{name}'."]
    nearest = get_close_matches(typed, by_lower_case, n=1)
    if nearest:
        sentences.append(f"Did you mean '{by_lower_case[nearest[0]]}'?")
    if not by_lower_case:
        sentences.append("There are none.")
    elif not get_close_matches(typed, nearest, cutoff=_LIKE_A_TYPO):
        sentences.append(f"Choose from: {some_of(by_lower_case.values(), 24)}.")
    return InputError(" ".join(sentences))


def some_of(items: Iterable[object], most: int = 5) -> str:
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None


@contextmanager
def quietly() -> Iterator[None]:
    """For work that is done a second time, whose news the user has had."""
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
