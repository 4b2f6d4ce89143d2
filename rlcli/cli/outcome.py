"""How a command ends: with its result, or with a message and an exit status."""

import functools
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import typer

from rlcli.cli import ctrl_c
from rlcli.errors import InputError, RunFailed

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with errors and Ctrl-C turned into a message and an exit status."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        from rlcli.views.terminal.progress import show_news

        try:
            with ctrl_c.handled(give_up=_stop), _until_reader_leaves():
                show_news()
                command(**options)
        except InputError as error:
            _complain(f"Error: {error}", error)
            raise typer.Exit(BAD_INPUT) from None
        except (RunFailed, OSError) as error:
            _complain(f"Error: {error}", error)
            raise typer.Exit(FAILED) from None
        except MemoryError as error:
            asked = str(error).partition(" for an array")[0]  # The rest is the shape and the type.
            _complain(f"Error: out of memory. {asked}", error)
            raise typer.Exit(FAILED) from None
        except KeyboardInterrupt as error:
            _stop(error)

    return run


def _stop(interrupt: KeyboardInterrupt | None = None) -> None:
    try:
        from rlcli.views.terminal.console import console

        console(stderr=True).show_cursor()  # A progress bar may still have it hidden.
        _complain("Stopped.", interrupt)
    finally:
        os._exit(INTERRUPTED)  # Python would wait for a thread that is deep in native code.


@contextmanager
def _until_reader_leaves() -> Iterator[None]:
    """`| head` has read all that it wants, which is no failure."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except SystemExit as stop:  # Rich turns a closed pipe into an exit.
        if not isinstance(stop.__context__, BrokenPipeError):
            raise


def _complain(message: str, error: BaseException | None) -> None:
    from rlcli.views.terminal.console import console, say, text

    say(message, "red", stderr=True)
    for note in getattr(error, "__notes__", []):
        console(stderr=True).print(text(note), soft_wrap=True)  # A command stays on one line.
    sys.stderr.flush()


@contextmanager
def working(
    doing: str = "Training", counted: str = "seeds"
) -> Iterator[Callable[[float, float], None]]:
    """Gives a progress callback, and keeps what a user's code prints out of the results."""
    from rlcli.views.terminal.progress import progress_bar

    with redirect_stdout(sys.stderr), progress_bar(doing, counted) as progress:
        yield progress


def print_json(result: Any) -> None:
    print(json.dumps(result, allow_nan=False), flush=True)


def present(result: Any, as_json: bool, curve: str | None = None) -> None:
    """A saved run or a folder of runs."""
    if as_json:
        print_json(result.summary)
    else:
        from rlcli.views.terminal.results import show_result

        has_path = result.kind in ("train", "solve") and not result.predicts
        show_result(result, "show-path" if has_path else "report", curve)
