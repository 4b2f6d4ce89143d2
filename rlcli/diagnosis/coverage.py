"""What a log cannot tell."""

from typing import Any

from rlcli.errors import some_of
from rlcli.store.summaries import Note

_MOST_NAMED = 4
_MESSAGES = {
    "single_action": (
        "Only one action was logged in {states}, so the log cannot tell whether another is better "
        "there."
    ),
    "few_samples": "The policy rests on fewer than {few} samples in {states}.",
    "never_acted_from": (
        "The log reaches {states} without ending or acting there. In choosing the policy, a step "
        "there is valued as if the worst logged reward, or 0 if that is less, went on for ever."
    ),
    "taken_as_endings": (
        "The log marks no endings, so it is taken to end in {states}, where it never acts. To mark "
        "them, add a column 'terminated'."
    ),
}
_ROW_MESSAGES = {
    "gaps": (
        "In {rows}, the step or the state does not follow from the row before in its episode. Rows "
        "may be missing or out of order. If the steps are only uneven, and the file's order is "
        "right, give --column step= with no heading."
    ),
    "restarts": (
        "An episode's label is used again after its end, in {rows}. A new episode is taken to "
        "begin there."
    ),
    "without_next_state": (
        "The record stops short, with no next state and no ending, in {rows}. The reward counts, "
        "and the task is taken to go on as in other rows of that state and action, if any show how."
    ),
    "into_the_unknown": (
        "The log never shows what follows the state and action of {rows}. In a fit's choices and "
        "in-sample value, the worst logged reward, or 0 if that is less, goes on for ever there. "
        "The estimates take what follows to be like the rest of the log."
    ),
    "last_rows_as_endings": (
        "There is no column 'terminated', so the task is taken to end with each episode's last "
        "row, unless that is marked 'truncated': {rows}. If some of those were only cut short, "
        "mark them so."
    ),
}
_STARTS_UNKNOWN = (
    "The starts are unknown: they are taken from the order of the rows, and the values from the "
    "start depend on that. Add the columns 'episode' and 'step'."
)
_NEXT_FROM_ROWS = "There is no column 'next_state', so it is the state of the episode's next row."
_ORDER_SHOWS = {"episode": "one episode after another", "step": "in order of time"}
_ENDLESS = (
    "The log marks no endings and acts in every state that it reaches, so the task is taken to go "
    "on for ever. If it does end, add a column 'terminated'."
)
_NEVER_ENDS = (
    "No row is marked as an ending, so the task is taken to go on for ever. If it does end, check "
    "that the rows in which it did have not been dropped."
)
_WEIGHTED = (
    "Among rows of one state and action, the propensity foretells the outcome, so whoever acted "
    "seems to have known more than the state shows. The model counts each row by 1 / propensity, "
    "though the methods replay and clone do not. If what was hidden lasts from step to step, the "
    "estimates are still wrong: put it in the state."
)
_ODD_PROPENSITIES = (
    "The propensities do not fit the log: counted 1 / propensity times each, the rows that take "
    "'{action}' stand for {stand_for:,.0f} rows, not about {expected:,}. Each must be the chance "
    "of the action that was taken, and every action must have had a chance. To estimate them from "
    "the log instead, give --column propensity= with no heading."
)
_OF_A_FIT = ("single_action", "few_samples", "never_acted_from")
UNSETTLED: Note = {
    "kind": "unsettled",
    "message": (
        "Its path goes round in circles, so the replay may not have settled. Raise --sweeps or "
        "--alpha."
    ),
}
DISAGREEMENT: Note = {
    "kind": "disagreement",
    "message": (
        "The model-based and doubly robust estimates disagree. The state may leave out something "
        "that decides what comes next."
    ),
}
_LOOKALIKES = (
    "The labels '{}' and '{}' look alike, but count as two. If they are one, write it in one way."
)


def mismatch_notes(silent_in: list[Any], unlogged_actions: list[Any]) -> list[Note]:
    """Where a given policy and the log do not meet."""
    notes: list[Note] = []
    if silent_in:
        states = _some_states({"count": len(silent_in), "states": silent_in})
        message = f"The policy names no action in {states}, so steps from there are not covered."
        notes.append({"kind": "silent", "message": message})
    if unlogged_actions:
        actions = some_of(f"'{action}'" for action in unlogged_actions)
        message = f"The policy takes {actions}, which the log never does. Check the spelling."
        notes.append({"kind": "unlogged_actions", "message": message})
    return notes


def reading_notes(coverage: Any) -> list[Note]:
    """On how the log was read, whether or not a policy is fitted to it."""
    return [note for note in coverage_notes(coverage) if note["kind"] not in _OF_A_FIT]


def coverage_notes(coverage: Any) -> list[Note]:
    messages = {
        kind: message.format(states=_some_states(coverage[kind]), few=coverage["few_means_under"])
        for kind, message in _MESSAGES.items()
        if coverage[kind]["count"]
    }
    if not coverage["starts_known"]:
        messages = {"starts_unknown": _STARTS_UNKNOWN} | messages
    for kind, message in _ROW_MESSAGES.items():
        if count := coverage[kind]:
            messages[kind] = message.format(rows=f"{count:,} {'row' if count == 1 else 'rows'}")
    if coverage["next_from_rows"]:
        messages["next_from_rows"] = _NEXT_FROM_ROWS + _what_order_must_show(coverage["assumed"])
    has_endings = coverage["marks_endings"] or coverage["last_rows_as_endings"]
    if not has_endings and coverage["states"] == coverage["states_acted_from"]:
        messages["no_endings"] = _ENDLESS
    if coverage["marks_endings"] and not coverage["endings"]:
        messages["no_endings"] = _NEVER_ENDS
    if odd := coverage["odd_propensities"]:
        messages["odd_propensities"] = _ODD_PROPENSITIES.format(**odd)
    if coverage["is_weighted"]:
        messages["weighted"] = _WEIGHTED
    if coverage["lookalikes"]:
        messages["lookalikes"] = _LOOKALIKES.format(*coverage["lookalikes"])
    return [{"kind": kind, "message": message} for kind, message in messages.items()]


def _what_order_must_show(assumed: list[str]) -> str:
    if not assumed:
        return ""
    order = " and ".join(_ORDER_SHOWS[column] for column in assumed)
    options = " ".join(f"--column {column}=HEADING" for column in assumed)
    return f" All these figures are wrong unless the rows stand {order}. If not, give {options}."


def _some_states(listed: dict[str, Any]) -> str:
    count, named = listed["count"], listed["states"][:_MOST_NAMED]
    if count > _MOST_NAMED:
        named = [*named, "..."]
    return f"{count:,} {'state' if count == 1 else 'states'} ({', '.join(named)})"
