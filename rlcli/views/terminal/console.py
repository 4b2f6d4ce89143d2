"""The terminal. All passes through `text`, so a user's names never act as markup or escapes."""

import re
import sys
import textwrap
from collections.abc import Iterable
from functools import cache

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from rlcli.views.sheets import Sheet

WIDTH = 80

_ASCII = str.maketrans(
    dict(zip("↑→↓←↺·–−×─│┤╭╮╰╯┄└′", "^>v<@.--x-|+++++.+'", strict=True))
    | {"↗": "9", "↘": "3", "↙": "1", "↖": "7"}  # as on a number pad
    | {"α": "alpha", "γ": "gamma", "ε": "epsilon", "λ": "lambda", "…": "...", "±": "+/-"}
)
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@cache
def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def width() -> int:
    return min(console().width, WIDTH)


def text(content: object, style: str = "") -> Text:
    shown = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(content))
    if not (encoding := sys.stdout.encoding or "utf-8").lower().startswith("utf"):
        shown = re.sub(r"(?<=\d)→(?=\d)", "->", shown).translate(_ASCII)
        shown = shown.encode(encoding, "backslashreplace").decode(encoding)
    return Text(shown, style)


def show(*parts: RenderableType) -> None:
    """Print without the spaces that Rich pads lines with."""
    target = console()
    for part in parts:
        for segments in target.render_lines(part, pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            target.print(line, soft_wrap=True)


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


def table(sheet: Sheet, indent: int = 0) -> None:
    drawn = Table(box=None, pad_edge=False, header_style="dim", padding=(0, 1))
    for place, name in enumerate(sheet.columns):
        is_words = place in sheet.left
        drawn.add_column(
            text(name),
            justify="left" if is_words else "right",
            no_wrap=not is_words,
            overflow="fold",
        )
    has_headings = any(len(row) == 1 for row in sheet.rows)
    for place, (first, *rest) in enumerate(sheet.rows):
        style = ""
        if place in sheet.faint:
            style = "dim"
        elif place in sheet.strong or not rest:
            style = "bold"
        named = _indented(text(first), 2 if has_headings and rest else 0)
        drawn.add_row(named, *map(text, rest), style=style)
    show(_indented(drawn, indent))


def _indented(part: RenderableType, spaces: int) -> Padding:
    return Padding(part, (0, 0, 0, spaces), expand=False)
