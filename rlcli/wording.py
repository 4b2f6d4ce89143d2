"""Short texts for numbers and settings, and names that tell runs apart."""

import math
import re
import shlex
import sys
from pathlib import Path
from typing import Any

NONE = "–"
_PASSED_CLASS = re.compile(r"^.*<python>.*\.py:")  # the made-up file of a class from Python
_LABEL_LENGTHS = (32, 50)  # what a label should fit in, and what it must
_PACES = {
    "fraction": "over {:.0%}",
    "steps": "over {:,.0f} steps",
    "episodes": "over {:,.0f} episodes",
    "rate": "at rate {:g}",
    "factor": "by ×{:g}",
    "per": "per {}",
}


def name_of(choice: Any) -> str:
    """A saved environment or algorithm is a name, or a mapping with a name and options."""
    return str(choice["name"] if isinstance(choice, dict) else choice)


def env_title(settings: dict[str, Any]) -> str:
    name = name_of(settings["env"])
    return name.rpartition(":")[2] if ".py:" in name else Path(name).name


def quoted(word: object) -> str:
    """As one word of a command. Windows's shells agree only on double quotes."""
    text = str(word)
    if sys.platform == "win32":
        return text if re.fullmatch(r"[\w.:/\\=-]+", text) else f'"{text}"'
    return shlex.quote(text)


def number(value: float | None, digits: int = 3) -> str:
    """About `digits` significant digits, and every digit before the point."""
    if value is None or math.isnan(value):
        return NONE
    size = abs(value)
    if size and not 1e-4 <= size < 1e7:
        return f"{value:.{digits - 1}e}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
    if abs(value - round(value)) <= 1e-9 * size:
        return f"{round(value):,}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(size)))}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str]) -> str:
    """For a sentence: "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def brief(value: Any) -> str:
    """A setting in few words: `1→0.05 over 50%`."""
    if isinstance(value, dict) and _is_tidy_schedule(value):
        start, end = value.get("start", 1), value.get("end", 0)
        if value["schedule"] == "visits":
            n0 = value.get("n0", 1)
            divisor = "n" if n0 == 1 else f"(1+visits/{n0:g})"
            power = value.get("power", 1)
            return f"{start:g}/{divisor}" + ("" if power == 1 else f"^{power:g}")
        pace = [words.format(value[key]) for key, words in _PACES.items() if key in value]
        return " ".join([f"{start:g}→{end:g}", *pace])
    if isinstance(value, dict):
        parts = (
            brief(part) if key == "name" else f"{key} {brief(part)}" for key, part in value.items()
        )
        return " ".join(parts)
    if isinstance(value, list):
        return f"[{', '.join(map(brief, value))}]"
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "none"}[value]
    return _short_float(value) if isinstance(value, float) else _PASSED_CLASS.sub("", str(value))


def _short_float(value: float) -> str:
    """Six digits, unless they would hide a power of two, or pass 0.9999999 off as 1."""
    short = f"{value:g}"
    if float(short) == value:
        return short
    fraction, exponent = math.frexp(value)
    if fraction == 0.5 and value < 1:
        return f"2^{exponent - 1}"
    return f"{value:.12g}" if float(short).is_integer() else short


def _is_tidy_schedule(block: dict[str, Any]) -> bool:
    """A sweep's values are as the user wrote them, which may be with numbers in quotes."""
    numbers = (value for key, value in block.items() if key not in ("schedule", "per"))
    return "schedule" in block and all(isinstance(each, int | float) for each in numbers)


def distinct(
    algorithms: list[str], settings: list[dict[str, Any]], sources: list[str]
) -> list[str]:
    """The algorithm's name if that is enough; else with what differs; else what the user typed."""
    flat = [_flat(each) for each in settings]
    described, bare = [], []
    for name, own in zip(algorithms, flat, strict=True):
        twins = [each for other, each in zip(algorithms, flat, strict=True) if other == name]
        differing = [key for key in own if any(twin.get(key) != own[key] for twin in twins)]
        bare.append(" ".join(f"{key}={brief(own[key])}" for key in differing) or name)
        described.append(f"{name} {bare[-1]}" if differing else name)
    choices = [described, sources, *([bare] if len(set(algorithms)) == 1 else [])]
    usable = [labels for labels in choices if all(labels) and len(set(labels)) == len(labels)]
    for longest in _LABEL_LENGTHS:
        for labels in usable:
            if max(map(len, labels)) <= longest:
                return labels
    return [f"{name} #{place}" for place, name in enumerate(algorithms, 1)]


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    algorithm = settings.get("algorithm")
    options = algorithm if isinstance(algorithm, dict) else {}
    left_out = ("name", "env", "algorithm", "eval_max_steps")
    return {key: value for key, value in (settings | options).items() if key not in left_out}
