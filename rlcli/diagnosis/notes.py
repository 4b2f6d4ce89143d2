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
    notes = [note for symptom in checks if (note := symptom(evidence))]
    # Far from a goal any γ hides a loss, so γ is blamed only where nothing else explains it.
    if not (notes or run.predicts) and (note := symptoms.flattened_by_gamma(evidence)):
        return [note]
    return notes[:_MOST_NOTES]
