"""What is known of a problem before any seed trains on it, as plain data."""

from dataclasses import dataclass, replace
from typing import Any, TypedDict

from rlcli.mdp.model import Floats

# A figure for each of the policy's metrics, or None. A fixed rule also names its `action`,
# and a sampled one has the `ci95` of its return.
Baseline = dict[str, Any]
Range = tuple[float, float]
# [policy][metric][instance]: the scores of the policies that a seed's is set against.
References = dict[str, dict[str, Floats]]


class Baselines(TypedDict, total=False):
    optimal: Baseline
    random: Baseline
    fixed: Baseline | None


@dataclass(frozen=True)
class Facts:
    """What the exact solution says, for the notes."""

    optimum: dict[str, float] | None = None  # the scores of the policy that is optimal at this γ
    optimal_value: float | None = None  # of the start, at this γ
    confused_row: int | None = None  # an observation behind which no one action is always best
    changes_after: int | None = None  # training steps
    steps_to_goal: float = 0  # if it is out of reach within the step limit; infinite for no way
    own_limit: int | None = None  # where the environment cuts episodes, whatever `max_steps` is

    def given(self, references: References) -> "Facts":
        """With the mean of what the optimal policy scores in these instances."""
        scores = references.get("optimum", {})
        return replace(self, optimum={k: float(v.mean()) for k, v in scores.items()} or None)
