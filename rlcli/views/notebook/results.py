"""A result as HTML, as a figure and as a data frame."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.resources import files
from typing import Any

from matplotlib.figure import Figure

from rlcli.analysis.layout import Slicing
from rlcli.errors import InputError
from rlcli.formats.spreadsheet import unguard
from rlcli.views.notebook.frames import columns_of
from rlcli.views.report import markup
from rlcli.views.report.figures import names_of, plate
from rlcli.views.report.findings import Result, findings_of

Axes = str | Sequence[str]
Fix = Mapping[str, object] | None

# Without the last two, a notebook would typeset a name such as $x$ as mathematics.
_CLASSES = "rlcli tex2jax_ignore mathjax_ignore"


def as_html(result: Result) -> str:
    found = findings_of(result)
    css = files(__package__).joinpath("output.css").read_text(encoding="utf-8")
    figures = f"Figures for .plot(NAME): {', '.join(names_of(result))}."
    parts = [
        f'<div class="{_CLASSES}"><style>{css}</style>',
        markup.tag("h3", found.title),
        *markup.opening(found, _as_arguments),
        *(markup.table(*table) for table in found.tables),
        *(markup.tag("p", remark) for remark in found.remarks),
        *(markup.table(*table, folded=bool(found.tables)) for table in found.appendix),
        markup.tag("p", figures, "quiet"),
        "</div>",
    ]
    return "\n".join(parts)


def _as_arguments(settings: dict[str, Any]) -> str:
    return ", ".join(
        f"{key}={value!r}" if key.isidentifier() else f"**{ {key: value} }"
        for key, value in settings.items()
    )


def plot(result: Result, name: str | None, axes: Axes, fix: Fix) -> Figure:
    return plate(result, name, Slicing.of(axes, fix)).figure


def to_frame(result: Result, name: str | None, axes: Axes, fix: Fix) -> Any:
    try:
        pandas = import_module("pandas")
    except ImportError:
        raise InputError("to_frame needs pandas. Install it: pip install pandas") from None
    slicing = Slicing.of(axes, fix)
    if name is None and not slicing:
        return pandas.DataFrame(columns_of(result))
    drawn = plate(result, name, slicing)
    rows = ([unguard(c) if isinstance(c, str) else c for c in row] for row in drawn.rows)
    return pandas.DataFrame(rows, columns=drawn.columns)
