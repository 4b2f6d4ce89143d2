"""Numbers as people write them: 1,234.5 or 1.234,5, and 70% or 2/3."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

MARKS = ".,"  # either may be the decimal mark, and the other then groups thousands

_GAPS = " \u00a0\u202f'’"  # These only ever group thousands.


def tidied(text: Any) -> Any:
    return pc.replace_substring(pc.utf8_trim(pc.utf8_trim_whitespace(text), '"'), "−", "-")


def fits(text: Any, mark: str) -> Any:
    """Which cells are numbers, if `mark` is the decimal mark."""
    whole = rf"\d+|[1-9]\d{{0,2}}([{_grouping(mark)}]\d{{3}})+"
    decimal = rf"(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    return pc.match_substring_regex(text, rf"^[-+]?({decimal}([{_GAPS}]?%)?|\d+ ?/ ?\d+)$")


def has_mark(text: Any) -> Any:
    return pc.match_substring_regex(text, f"[{MARKS}]")


def parsed(text: Any, mark: str) -> Any:
    """The values of cells that all fit `mark`."""
    text = pc.replace_substring_regex(text, f"[{_grouping(mark)}]", "")
    text = pc.replace_substring(pc.replace_substring(text, mark, "."), "%", "/100")
    if not pc.any(pc.match_substring(text, "/")).as_py():
        return text.cast(pa.float64())
    parts = pc.split_pattern(pc.replace_substring_regex(text, "$", "/1"), "/")
    above, below = (pc.list_element(parts, place).cast(pa.float64()) for place in (0, 1))
    return pc.divide(above, below)


def _grouping(mark: str) -> str:
    return MARKS.replace(mark, "") + _GAPS
