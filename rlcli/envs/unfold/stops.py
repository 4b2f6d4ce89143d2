"""The ways in which a replayed step is stopped from inside."""

import sys
from pathlib import Path
from types import FrameType
from typing import ClassVar

UNEXPLAINED = "it has some state or source of chance that could not be found"
_LIBRARIES = (
    *("rlcli.", "numpy.", "scipy.", "random.", "secrets."),
    *("gymnasium.core.", "gymnasium.spaces.", "gymnasium.utils."),
)


class Stop(BaseException):
    """Not an `Exception`, so that the environment's own handlers let it through."""

    # A bare `except:` would still swallow one, so each is also listed here as it is made.
    made: ClassVar[list["Stop"]] = []

    def __init__(self, *details: object) -> None:
        super().__init__(*details)
        Stop.made.append(self)


class NoTable(Stop):
    """Why this environment has to run live, as a clause: "it draws from normal()"."""


class StartAgain(Stop):
    """An attribute has turned out to matter more than was assumed."""


class MakeAgain(Stop):
    """An attribute that was taken to be constant has changed, so a new environment is needed."""


def at_line() -> str:
    """The line of the environment that is calling us, such as " (shop.py, line 12)"."""
    frame: FrameType | None = sys._getframe()
    while frame:
        module = frame.f_globals.get("__name__")
        if module == "rlcli.envs.gym.simulators":
            break
        if not f"{module}.".startswith(_LIBRARIES):
            return f" ({Path(frame.f_code.co_filename).name}, line {frame.f_lineno})"
        frame = frame.f_back
    return ""
