"""One HTML page that needs no other file and no network."""

import html
from base64 import b64encode
from collections.abc import Iterator
from importlib.resources import files

from rlcli import __version__
from rlcli.formats.yaml_files import dump_yaml
from rlcli.store.groups import Group, featured_runs
from rlcli.store.run import Run
from rlcli.store.summaries import Note
from rlcli.views.report.figures import Picture
from rlcli.views.report.findings import findings_of
from rlcli.views.report.style import WIDTH, printable
from rlcli.views.sheets import Sheet
from rlcli.views.words import as_options

_HEAD = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
{css}</style>
</head>
<body>"""
_LONG = 30  # A table or config with more lines is folded away.


def page(result: Run | Group, pictures: list[Picture], undrawn: list[str]) -> str:
    found, title = findings_of(result), result.manifest["title"]
    css = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    parts = [
        _HEAD.format(title=_text(title), css=css),
        _tag("h1", title),
        _tag("p", " · ".join(found.settings), "quiet"),
        *(_tag("p", verdict, "verdict") for verdict in found.verdicts),
        *(_note(*note) for note in found.notes),
        _tag("h2", "Results") if found.tables else "",
        *(_table(*table) for table in found.tables),
        *(_tag("p", remark) for remark in found.remarks),
        _tag("h2", "Figures"),
        *(_figure(number, picture) for number, picture in enumerate(pictures, 1)),
        _tag("p", f"With --figure NAME, also: {', '.join(undrawn)}.", "quiet") if undrawn else "",
        _tag("h2", "Details") if found.appendix else "",
        *(_table(*table) for table in found.appendix),
        _tag("h2", "Config"),
        *_configs(result),
        _tag("footer", f"Made by rlcli {__version__} from {result.path.resolve().name}", "quiet"),
        "</body>\n</html>\n",
    ]
    return "\n".join(filter(None, parts))


def _text(content: object) -> str:
    """All that is not our own markup passes through here."""
    return html.escape(printable(content, keep="\n"))


def _tag(name: str, content: object, look: str = "") -> str:
    opening = f'{name} class="{look}"' if look else name
    return f"<{opening}>{_text(content)}</{name}>"


def _note(label: str, note: Note) -> str:
    words = _tag("strong", f"Note on {label}: " if label else "Note: ") + _text(note["message"])
    if advice := note.get("try"):
        words += f"<br>Try {_tag('code', as_options(advice))}"
    return f'<p class="note">{words}</p>'


def _table(title: str, sheet: Sheet) -> str:
    def cells(tag: str, row: list[str]) -> str:
        looks = ["" if place in sheet.left else "number" for place in range(len(row))]
        return "".join(_tag(tag, cell, look) for cell, look in zip(row, looks, strict=True))

    lines = [f"<thead><tr>{cells('th', sheet.columns)}</tr></thead>"]
    for place, row in enumerate(sheet.rows):
        if len(row) == 1:
            lines.append(f'<tr><th colspan="{len(sheet.columns)}">{_text(row[0])}</th></tr>')
        else:
            look = "quiet" if place in sheet.faint else "strong" if place in sheet.strong else "row"
            lines.append(f'<tr class="{look}">{cells("td", row)}</tr>')
    table = "\n".join(['<div class="scrolls"><table>', *lines, "</table></div>"])
    return _section(title, table, len(sheet.rows))


def _section(title: str, markup: str, lines: int) -> str:
    if not title:
        return markup
    if lines > _LONG:
        return f"<details>{_tag('summary', title)}\n{markup}</details>"
    return f"{_tag('h3', title)}\n{markup}"


def _figure(number: int, picture: Picture) -> str:
    plate = picture.plate
    source = f"data:image/svg+xml;base64,{b64encode(picture.svg).decode()}"
    width = plate.figure.get_figwidth() / WIDTH
    return (
        f'<figure id="{_text(picture.name)}">{_tag("h3", f"{number}. {plate.title}")}\n'
        f'<img alt="{_text(plate.title)}" style="width: {width:.0%}" src="{source}">\n'
        f"<figcaption>{_text(plate.caption)} {_tag('code', f'{picture.name}.png .svg .csv')}"
        "</figcaption></figure>"
    )


def _configs(result: Run | Group) -> Iterator[str]:
    """From what was saved with the results, since config.yaml may have been edited."""
    configs = [(run.label, run.settings) for run in featured_runs(result)]
    if isinstance(result, Group) and result.kind == "sweep":
        grid = {"sweep": result.summary["grid"], "select": result.summary["select"]}
        configs = [("The grid", grid), *((f"Winner: {label}", each) for label, each in configs)]
    for title, settings in configs:
        text = dump_yaml(settings).rstrip()
        yield _section(title, _tag("pre", text), text.count("\n"))
