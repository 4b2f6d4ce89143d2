"""How a command ends: with its result, or with a message and an exit status."""

import functools
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import typer

from rlcli.errors import InputError, RunFailed

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**options: Any) -> None:
        from rlcli.views.progress import show_news

        show_news()
        try:
            command(**options)
        except InputError as error:
            _complain(f"Error: {error}", error)
            raise typer.Exit(BAD_INPUT) from None
        except BrokenPipeError:
            raise
        except (RunFailed, OSError, MemoryError) as error:
            _complain(f"Error: {'out of memory. ' * isinstance(error, MemoryError)}{error}", error)
            raise typer.Exit(FAILED) from None
        except KeyboardInterrupt as error:
            _complain("Stopped.", error)
            os._exit(INTERRUPTED)  # A thread may be deep in the compiler, and would be waited for.

    return run


def _complain(message: str, error: BaseException) -> None:
    from rlcli.views.terminal import console, say, text

    say(message, "red", stderr=True)
    for note in getattr(error, "__notes__", [])[:1]:
        console(stderr=True).print(text(note.replace(": rlcli", ":\n  rlcli", 1)), soft_wrap=True)
    sys.stderr.flush()


@contextmanager
def working() -> Iterator[Callable[[float, float], None]]:
    """Gives a progress callback, and keeps what a user's code prints out of the results."""
    from rlcli.views.progress import progress_bar

    with redirect_stdout(sys.stderr), progress_bar() as progress:
        yield progress


def print_json(result: Any) -> None:
    print(json.dumps(result, allow_nan=False), flush=True)


def present(result: Any, as_json: bool, then: str | None) -> None:
    """A saved run or a folder of runs."""
    if as_json:
        print_json(result.summary)
    else:
        from rlcli.views.results import show_result

        show_result(result, then)
