"""One HTML page that needs no other file and no network."""

from base64 import b64encode
from importlib.resources import files
from typing import Any

from rlcli import __version__
from rlcli.formats.yaml_files import dump_yaml
from rlcli.store.groups import Group, featured_runs
from rlcli.store.run import Run
from rlcli.views.report.figures import Picture
from rlcli.views.report.findings import Result, findings_of
from rlcli.views.report.markup import opening, section, table, tag, text
from rlcli.views.report.style import WIDTH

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


def page(result: Result, pictures: list[Picture], undrawn: list[str]) -> str:
    found = findings_of(result)
    css = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    source = f" from {result.path.resolve().name}" if isinstance(result, Run | Group) else ""
    others = f"Other figures, on request: {', '.join(undrawn)}."
    parts = [
        _HEAD.format(title=text(found.title), css=css),
        tag("h1", found.title),
        *opening(found),
        tag("h2", "Results") if found.tables else "",
        *(table(*each) for each in found.tables),
        *(tag("p", remark) for remark in found.remarks),
        tag("h2", "Figures"),
        *(_figure(number, picture) for number, picture in enumerate(pictures, 1)),
        tag("p", others, "quiet") if undrawn else "",
        tag("h2", "Details") if found.appendix else "",
        *(table(*each) for each in found.appendix),
        tag("h2", "Config"),
        *(_config(*each) for each in _configs(result)),
        tag("footer", f"Made by rlcli {__version__}{source}", "quiet"),
        "</body>\n</html>\n",
    ]
    return "\n".join(filter(None, parts))


def _figure(number: int, picture: Picture) -> str:
    plate = picture.plate
    source = f"data:image/svg+xml;base64,{b64encode(picture.svg).decode()}"
    width = plate.figure.get_figwidth() / WIDTH
    return (
        f'<figure id="{text(picture.name)}">{tag("h3", f"{number}. {plate.title}")}\n'
        f'<img alt="{text(plate.title)}" style="width: {width:.0%}" src="{source}">\n'
        f"<figcaption>{text(plate.caption)} {tag('code', f'{picture.name}.png .svg .csv')}"
        "</figcaption></figure>"
    )


def _configs(result: Result) -> list[tuple[str, Any]]:
    """From what was saved with the results, since config.yaml may have been edited."""
    if not isinstance(result, Run | Group):
        return [("", getattr(result, "settings", None) or result.summary["settings"])]
    configs = [(run.label, run.settings) for run in featured_runs(result)]
    if isinstance(result, Group) and result.kind == "sweep":
        grid = {"sweep": result.summary["grid"], "select": result.summary["select"]}
        configs = [("The grid", grid), *((f"Winner: {label}", each) for label, each in configs)]
    return configs


def _config(title: str, settings: Any) -> str:
    written = dump_yaml(settings).rstrip()
    return section(title, tag("pre", written), written.count("\n"))
