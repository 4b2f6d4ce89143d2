"""Numbers and settings as people read them."""

import json
import math
import re
from typing import Any

from rlcli.wording import NONE, brief, counted, number, quoted

_SYMBOLS = {"alpha": "α", "gamma": "γ", "epsilon": "ε"}
_IN_TITLE = ("env", "algorithm")
# Control characters, what XML forbids, and what would reorder the text around it.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object, keep: str = "") -> str:
    """Control characters are spelt out, as in `\\x01`."""
    return _UNPRINTABLE.sub(
        lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], str(text)
    )


def share(value: float | None) -> str:
    if value is None or math.isnan(value):
        return NONE
    if value in (0, 1):
        return f"{value:.0%}"
    # Rounding must not turn "sometimes" into "always" or "never".
    return "<0.1%" if 0 < value < 0.0005 else ">99.9%" if 0.9995 <= value < 1 else f"{value:.1%}"


def interval(ends: list[float] | None, is_share: bool = False) -> str:
    if ends is None or None in ends:
        return NONE
    if is_share:
        return " to ".join(share(min(max(end, 0), 1)) for end in ends)
    for digits in (3, 4, 5):
        low, high = (number(end, digits) for end in ends)
        if low != high:
            return f"{low} to {high}"
    return f"about {low}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def symbol(key: str) -> str:
    return _SYMBOLS.get(key, key)


def settings_parts(settings: dict[str, Any]) -> list[str]:
    """The settings in force, but for the names of the environment and algorithm."""
    parts, unsaid = [], {"bounds", "timed"}
    if settings.get("objective") == "average" and "eval_episodes" not in settings:
        unsaid.add("eval_max_steps")  # An exact gain has no limit.
        if settings.get("max_steps") == settings.get("steps"):
            unsaid.add("max_steps")  # Training is one unbroken run.
    for key, value in settings.items():
        if key in _IN_TITLE:
            options = value.items() if isinstance(value, dict) else ()
            parts += [
                f"{name} {brief(each)}"
                for name, each in options
                if name not in ("name", "map", "desc", "columns") and each is not None
            ]
        elif key in ("episodes", "steps"):
            parts.append(counted(value, key[:-1]))
        elif key in ("seeds", "reset_seeds"):
            parts.append(_seeds(value, key[:-1].replace("_", " ")))
        elif key == "shaping":
            parts.append("shaped rewards")
        elif key not in unsaid and (key, value) != ("initial_q", 0):
            parts.append(f"{symbol(key)} {brief(value)}")
    return [part if len(part) <= 60 else part[:59] + "…" for part in parts]


def _seeds(seeds: int | str | list[int], noun: str) -> str:
    if isinstance(seeds, list):
        return f"{noun} {seeds[0]}" if len(seeds) == 1 else counted(len(seeds), noun)
    return counted(seeds, noun) if isinstance(seeds, int) else f"{noun}s {seeds}"


def as_options(settings: dict[str, Any]) -> str:
    """Settings as they would be typed on the command line."""
    typed = {key: json.dumps(value).replace('"', "") for key, value in settings.items()}
    return " ".join(f"--set {quoted(f'{key}={value}')}" for key, value in typed.items())


def command(*words: object) -> str:
    return " ".join(["rlcli", *map(quoted, words)])
