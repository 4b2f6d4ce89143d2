"""What a log cannot tell."""

from typing import Any

_MOST_NAMED = 4
_MESSAGES = {
    "single_action": (
        "Only one action was logged in {states}, so the log cannot tell whether another is better "
        "there."
    ),
    "few_samples": "The policy rests on fewer than {few} samples in {states}.",
    "never_acted_from": (
        "The log reaches {states} without ending or acting there. To be safe, a step there is "
        "valued as if the worst logged reward, or 0 if that is less, went on for ever."
    ),
    "taken_as_endings": (
        "The log marks no endings, so it is taken to end in {states}, where it never acts. To mark "
        "them, add a column 'terminated'."
    ),
}
_ENDLESS = (
    "The log marks no endings and acts in every state that it reaches, so the task is taken to go "
    "on for ever. If it does end, add a column 'terminated'."
)
UNSETTLED = {
    "kind": "unsettled",
    "message": (
        "Its path goes round in circles, so the replay may not have settled. Raise --sweeps or "
        "--alpha."
    ),
}
_LOOKALIKES = (
    "The labels '{}' and '{}' look alike, but count as two. If they are one, write it in one way."
)


def coverage_notes(coverage: dict[str, Any]) -> list[dict[str, str]]:
    messages = {
        kind: message.format(states=_some_states(coverage[kind]), few=coverage["few_means_under"])
        for kind, message in _MESSAGES.items()
        if coverage[kind]["count"]
    }
    if not coverage["marks_endings"] and coverage["states"] == coverage["states_acted_from"]:
        messages["no_endings"] = _ENDLESS
    if coverage["lookalikes"]:
        messages["lookalikes"] = _LOOKALIKES.format(*coverage["lookalikes"])
    return [{"kind": kind, "message": message} for kind, message in messages.items()]


def _some_states(listed: dict[str, Any]) -> str:
    count, named = listed["count"], listed["states"][:_MOST_NAMED]
    if count > _MOST_NAMED:
        named = [*named, "..."]
    return f"{count:,} {'state' if count == 1 else 'states'} ({', '.join(named)})"
