"""What `trace` prints: each update, with its numbers in the formula."""

from typing import Any

from rlcli.views.terminal import heading, say
from rlcli.views.words import settings_parts

_NEXT = {
    "qlearning": "max Q(s′, ·)",
    "sarsa": "Q(s′, a′)",
    "expected-sarsa": "the mean of Q(s′, ·) under the exploration rule",
    "double-q": "the other table's value of this table's best action in s′",
    "td": "V(s′)",
}


def show_trace(title: str, summary: dict[str, Any]) -> None:
    heading(title, settings_parts(summary["settings"]))
    gamma, future = summary["settings"]["gamma"], _NEXT.get(summary["algorithm"])
    symbol = "V" if summary["algorithm"] == "td" else "Q"
    say(f"\ntarget = r + γ × {future}, or just r at the end" if future else "", "dim")
    say(f"new {symbol}  = old {symbol} + α × (target − old {symbol})", "dim")
    for count, it in enumerate(summary["updates"], 1):
        after = (
            "the end"
            if it["next_state"] is None
            else f"{it['next_state']}{' (the end)' * it['terminated']}"
        )
        move = "" if symbol == "V" else f", {it['action']}"
        say(
            f"\n{count}. Episode {it['episode']}: state {it['state']}{move} → {after}, reward "
            f"{_plain(it['reward'])}",
            "bold",
            "   ",
        )
        formula = ""
        if future and gamma and not it["terminated"] and it["target"] is not None:
            formula = (
                f"{_plain(it['reward'])} + {gamma:g} × "
                f"{_term((it['target'] - it['reward']) / gamma)} = "
            )
        say(f"   target = {formula}{_plain(it['target'])}")
        say(f"   error  = {_plain(it['target'])} − {_term(it['old'])} = {_plain(it['error'])}")
        say(
            f"   new {symbol}  = {_plain(it['old'])} + {it['alpha']:.6g} × {_term(it['error'])} = "
            f"{_plain(it['new'])}"
        )


def _plain(value: float | None) -> str:
    return "overflow" if value is None else f"{round(value, 12) + 0:.6g}"


def _term(value: float | None) -> str:
    return f"({_plain(value)})" if _plain(value).startswith("-") else _plain(value)
