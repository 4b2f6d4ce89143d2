"""Printing. Everything passes through `text`, so a user's names never act as markup or escapes."""

import re
import sys
import textwrap
from collections.abc import Iterable
from functools import cache

from rich.console import Console
from rich.text import Text

from rlcli.views.words import printable

WIDTH = 80

_ASCII = str.maketrans(
    dict(zip("↑→↓←↺·–−×─│┤╭╮╰╯┄└′", "^>v<@.--x-|+++++.+'", strict=True))
    | {"↗": "9", "↘": "3", "↙": "1", "↖": "7"}  # as on a number pad
    | {"α": "alpha", "γ": "gamma", "ε": "epsilon", "λ": "lambda", "…": "...", "±": "+/-"}
)


@cache
def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def width() -> int:
    return min(console().width, WIDTH)


def text(content: object, style: str = "") -> Text:
    shown = printable(content, keep="\n")
    if not (encoding := sys.stdout.encoding or "utf-8").lower().startswith("utf"):
        shown = re.sub(r"(?<=\d)→(?=\d)", "->", shown).translate(_ASCII)
        shown = shown.encode(encoding, "backslashreplace").decode(encoding)
    return Text(shown, style)


def show(*lines: Text) -> None:
    """Print lines as they are, but for spaces at their ends."""
    for line in lines:
        line.rstrip()
    if lines:
        console().print(Text("\n").join(lines), soft_wrap=True)


def say(sentence: str = "", style: str = "", indent: str = "", stderr: bool = False) -> None:
    """Wrap at spaces only, so that a path or a command can be copied whole."""
    for paragraph in text(sentence).plain.split("\n"):
        lines = textwrap.wrap(
            paragraph,
            width(),
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        console(stderr).print(Text("\n".join(lines), style), soft_wrap=True)


def heading(title: str, settings: Iterable[str] = ()) -> None:
    say(title, "bold")
    lines: list[str] = []
    for part in settings:
        if lines and text(f"{lines[-1]} · {part}").cell_len <= width():
            lines[-1] += f" · {part}"
        else:
            lines.append(part)
    show(*(text(line, "dim") for line in lines))


def labelled(label: str, content: str, stderr: bool = False) -> None:
    """A path or command, on one line however long."""
    console(stderr).print(text(f"{label:<6} ", "dim") + text(content, "cyan"), soft_wrap=True)
