"""Why a run went wrong: a few plain notes, each with its evidence and settings to try."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from rlcli.diagnosis import causes, symptoms
from rlcli.diagnosis.evidence import Evidence
from rlcli.scoring.facts import Baselines, Facts
from rlcli.store.run import Run
from rlcli.store.summaries import Note

_MOST_NOTES = 3


def diagnose(run: Run, baselines: Baselines, facts: Facts) -> list[Note]:
    evidence = Evidence(run, baselines, facts)

    def notes(checks: Iterable[Callable[[Evidence], Note | None]], most: int) -> list[Note]:
        found = list(islice(filter(None, (check(evidence) for check in checks)), most))
        advice: dict[str, Any] = {}  # Where two notes advise on one setting, the first one decides.
        for note in found:
            note["try"] = {key: advice.setdefault(key, each) for key, each in note["try"].items()}
        return found

    # A root cause explains the symptoms, whose advice would only mislead.
    if run.predicts:
        return notes(causes.OF_PREDICTION, 1) or notes(symptoms.OF_PREDICTION, _MOST_NOTES)
    return (
        notes(causes.OF_CONTROL, 1)
        or notes(symptoms.OF_CONTROL, _MOST_NOTES)
        or notes(symptoms.LAST_RESORTS, 1)
    )
