"""Why a run went wrong: a few plain notes, each with its evidence and settings to try."""

from typing import Any

from rlcli.diagnosis import causes, symptoms
from rlcli.diagnosis.evidence import Evidence, Note
from rlcli.store.run import Run

_MOST_NOTES = 3


def diagnose(run: Run, baselines: dict[str, Any], facts: dict[str, Any]) -> list[Note]:
    evidence = Evidence(run, baselines, facts)
    predicts = run.manifest["predicts"]
    # A root cause explains the symptoms, whose advice would only mislead.
    for cause in causes.OF_PREDICTION if predicts else causes.OF_CONTROL:
        if note := cause(evidence):
            return [note]
    checks = symptoms.OF_PREDICTION if predicts else symptoms.OF_CONTROL
    return [note for symptom in checks if (note := symptom(evidence))][:_MOST_NOTES]
