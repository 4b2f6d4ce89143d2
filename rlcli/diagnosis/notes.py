"""Why a run went wrong: a few plain notes, each with its evidence and settings to try."""

from rlcli.diagnosis import causes, symptoms
from rlcli.diagnosis.evidence import Evidence
from rlcli.scoring.facts import Baselines, Facts
from rlcli.store.run import Run
from rlcli.store.summaries import Note

_MOST_NOTES = 3


def diagnose(run: Run, baselines: Baselines, facts: Facts) -> list[Note]:
    evidence = Evidence(run, baselines, facts)
    # A root cause explains the symptoms, whose advice would only mislead.
    for cause in causes.OF_PREDICTION if run.predicts else causes.OF_CONTROL:
        if note := cause(evidence):
            return [note]
    checks = symptoms.OF_PREDICTION if run.predicts else symptoms.OF_CONTROL
    return [note for symptom in checks if (note := symptom(evidence))][:_MOST_NOTES]
