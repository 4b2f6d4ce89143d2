"""What is known of a problem before any seed trains on it, as plain data."""

from dataclasses import dataclass
from typing import Any, TypedDict

# A figure for each of the policy's metrics, or None. A fixed rule also names its `action`,
# and a sampled one has the `ci95` of its return.
Baseline = dict[str, Any]
Range = tuple[float, float]


class Baselines(TypedDict, total=False):
    optimal: Baseline
    random: Baseline
    fixed: Baseline | None


@dataclass(frozen=True)
class Facts:
    """What the exact solution says, for the notes."""

    optimum: dict[str, float] | None = None  # the scores of the policy that is optimal at this γ
    confused_row: int | None = None  # an observation behind which no one action is always best
    changes_after: int | None = None  # training steps
    steps_to_goal: float = 0  # if it is out of reach within the step limit; infinite for no way
