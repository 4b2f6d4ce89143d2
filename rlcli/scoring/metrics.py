"""The numbers that describe a seed."""

from typing import NamedTuple


class Metric(NamedTuple):
    label: str
    stage: str  # "learning" is measured while exploring, and "greedy" afterwards
    higher_is_better: bool
    is_share: bool = False


METRICS = {
    "train_return": Metric("return, all episodes", "learning", True),
    "final_return": Metric("return, last 100", "learning", True),
    "greedy_return": Metric("return", "greedy", True),
    "greedy_success": Metric("success", "greedy", True, is_share=True),
    "value_gap": Metric("value gap", "greedy", False),
    "steps": Metric("steps", "learning", False),
    "failures": Metric("failures", "learning", False),
    "steps_to_optimal": Metric("steps to near optimal", "learning", False),
    "shaped_return": Metric("shaped return", "greedy", True),
    "train_start_return": Metric("train-start return", "greedy", True),
    "train_start_success": Metric("train-start success", "greedy", True, is_share=True),
    "episode_std": Metric("std over episodes", "greedy", False),
    "rms_error": Metric("RMS error", "prediction", False),
}
# These are in every summary, as null where they do not apply.
ALWAYS_LISTED = tuple(METRICS)[:7]
NEED_ONE_GAMMA = ("value_gap", "steps_to_optimal", "rms_error")
