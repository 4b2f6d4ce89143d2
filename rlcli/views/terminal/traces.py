"""What `trace` prints: each update, with its numbers in the formula."""

from typing import Any

from rlcli.views.terminal.console import heading, say
from rlcli.views.words import settings_parts

_NEXT = {
    "qlearning": "max Q(s′, ·)",
    "sarsa": "Q(s′, a′)",
    "expected-sarsa": "the mean of Q(s′, ·) under the exploration rule",
    "double-q": "the other table's value of this table's best action in s′",
    "maxmin-q": "the best action's value in s′, by the lowest of the tables",
    "td": "V(s′)",
}
_DIFFERENTIAL = {"differential-q": "qlearning", "differential-sarsa": "sarsa"}
_USE_NEXT_ACTION = ("sarsa", "differential-sarsa")


def show_trace(title: str, summary: dict[str, Any]) -> None:
    settings = summary["settings"]
    symbol = "V" if "policy" in settings else "Q"
    future = _NEXT.get(summary["algorithm"])  # A plug-in's target follows its own formula.
    heading(title, settings_parts(settings))
    say()
    if future:
        say(f"target = r + γ × {future}, or just r at the end", "dim", " " * 9)
    if like := _DIFFERENTIAL.get(summary["algorithm"]):
        say(f"target = r − the estimated reward a step + {_NEXT[like]}", "dim")
    say(f"new {symbol}  = old {symbol} + α × (target − old {symbol})", "dim")
    if summary["algorithm"] == "double-q":
        say("Q is whichever of the two tables the coin picked for that step.", "dim")
    if summary["algorithm"] == "maxmin-q":
        say("The Q that is updated is the table drawn for that step.", "dim")
    for count, update in enumerate(summary["updates"], 1):
        say(f"\n{count}. {_transition(update, with_action=symbol == 'Q')}", "bold", "   ")
        if summary["algorithm"] in _USE_NEXT_ACTION and update["next_action"] is not None:
            say(f"   a′     = {update['next_action']}")
        working = _working(update, settings["gamma"]) if future else ""
        target, error, old = update["target"], update["error"], update["old"]
        step = f"{_plain(update['alpha'])} × {_term(error)}"
        say(f"   target = {working}{_plain(target)}")
        say(f"   error  = {_plain(target)} − {_term(old)} = {_plain(error)}")
        say(f"   new {symbol}  = {_plain(old)} + {step} = {_plain(update['new'])}")


def _transition(update: dict[str, Any], with_action: bool) -> str:
    before = f"{update['state']}, {update['action']}" if with_action else update["state"]
    after = update["next_state"]
    if update["terminated"]:
        after = "the end" if after is None else f"{after} (the end)"
    reward = _plain(update["reward"])
    return f"Episode {update['episode']}: state {before} → {after}, reward {reward}"


def _working(update: dict[str, Any], gamma: float) -> str:
    """`r + γ × future = `, where the target has a future."""
    if update["terminated"] or update["target"] is None or not gamma:
        return ""
    future = (update["target"] - update["reward"]) / gamma
    return f"{_plain(update['reward'])} + {_plain(gamma)} × {_term(future)} = "


def _plain(value: float | None) -> str:
    # Adding 0 turns -0 into 0.
    return "overflow" if value is None else f"{value + 0:.6g}"


def _term(value: float | None) -> str:
    return f"({_plain(value)})" if _plain(value).startswith("-") else _plain(value)
