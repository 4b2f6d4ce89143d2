"""What `fit` and `evaluate --log` print with `--json`. What a log cannot give is None."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from rlcli.shown import Shown
from rlcli.store.summaries import Note, RunSummary
from rlcli.wording import number

if TYPE_CHECKING:
    from rlcli.offline.coverage import Coverage


class Mean(TypedDict):
    mean: float | None
    ci95: list[float] | None


class Verdict(TypedDict):
    """Whether a policy is better than the logged behaviour, and what that rests on."""

    gain: Mean
    improves: bool | None
    estimator: str
    effective_episodes: float
    uncovered: float
    rests_on_order: bool  # only the order of the file's rows tells the next states


class Value(TypedDict, total=False):
    estimated: float | None
    ci95: list[float] | None
    in_sample: float | None
    held_out: bool
    true: float | None


class Values(TypedDict):
    policy: Value
    logged: Value
    optimal: NotRequired[Value]


class FitSummary(RunSummary, Verdict):
    log: str
    log_fingerprint: str
    columns: dict[str, list[str]]  # the headings that were named for it
    method: dict[str, Any]  # its name and its own settings
    values: Values
    coverage: "Coverage"
    policy: dict[str, str]
    q: dict[str, dict[str, float | None]]


class LogEvaluationSummary(Verdict):
    policy: str
    seed: int | None  # of a run that has several
    log: str
    settings: dict[str, Any]
    transitions: int
    episodes: int
    value: Mean
    logged: Mean
    estimates: dict[str, Mean]
    propensities: str  # "logged" or "estimated"
    held_out: bool  # this log chose the policy, so it is scored as `fit` scores it
    notes: list[Note]


@dataclass(frozen=True, eq=False, repr=False)
class LogEvaluation(Shown):
    title: str
    summary: LogEvaluationSummary

    def __repr__(self) -> str:
        value, logged = (number(self.summary[key]["mean"]) for key in ("value", "logged"))
        return f"<Evaluation of {self.title}: value {value}, logged {logged}>"

    @property
    def estimates(self) -> dict[str, Mean]:
        """The one to trust comes first, and the logged behaviour last."""
        summary = self.summary
        first = {summary["estimator"]: summary["value"]}
        return first | summary["estimates"] | {"logged": summary["logged"]}
