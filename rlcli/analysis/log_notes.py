"""What a log cannot tell."""

from typing import Any

from rlcli.errors import some_of


def coverage_notes(coverage: dict[str, Any]) -> list[dict[str, str]]:
    unexplored = (
        "The log reaches {} without acting there. To be safe, each is valued as if the worst "
        "logged reward went on for ever."
        if coverage["marks_endings"]
        else "The log marks no endings, so where it never acts it is taken to have ended: {}."
    )
    templates = {
        "single_action": (
            "Only one action was logged in {}, so the log cannot tell whether another is better "
            "there."
        ),
        "few_samples": (
            f"The policy rests on fewer than {coverage['few_means_under']} samples in {{}}."
        ),
        "never_acted_from": unexplored,
    }
    notes = []
    for kind, template in templates.items():
        if count := coverage[kind]["count"]:
            listed = some_of(coverage[kind]["states"][:4]) + (", ..." if count > 4 else "")
            notes.append(
                {
                    "kind": kind,
                    "message": template.format(f"{count:,} state{'s' * (count > 1)} ({listed})"),
                }
            )
    return notes
