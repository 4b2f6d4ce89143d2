"""Reading format 1, which release 0.1 wrote. The folder itself is left as it is.

Its arrays are laid out as they are today. What it did not record stays absent. All that rlcli
knows about earlier releases is in this file.
"""

from pathlib import Path
from typing import Any

from rlcli.budget import UNLIMITED, Budget, Clock
from rlcli.errors import logger
from rlcli.scoring.metrics import METRICS
from rlcli.store.manifest import Manifest

_VERDICTS_ON = {"learning": "final_return", "greedy": "greedy_return", "prediction": "rms_error"}


def manifest_from_1(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["kind"] != "train":
        return manifest
    settings = manifest["settings"]
    lengths = (settings.get(unit, UNLIMITED) for unit in ("episodes", "steps"))
    clock = Clock.of(Budget(settings["max_steps"], *lengths))
    return manifest | {"clock": list(clock), "continuing": False, "own_metrics": {}}


def best_return_in_1(summary: dict[str, Any]) -> float | None:
    """The saved optimum bounds the training episodes only if it has their limit and starts."""
    settings = summary["settings"]
    if "starts" in settings or settings.get("eval_max_steps") not in (None, settings["max_steps"]):
        return None
    best: float | None = summary["baselines"].get("optimal", {}).get("greedy_return")
    return best


def summary_from_1(summary: dict[str, Any]) -> dict[str, Any]:
    if "verdict" in summary:
        return summary | {"verdict_on": {each: _VERDICTS_ON[each] for each in summary["verdict"]}}
    if "select" in summary:
        return summary | {"higher_is_better": METRICS[summary["select"]].higher_is_better}
    return summary


def point_out_other_draws(folder: Path, manifest: Manifest, draws_differ: bool) -> None:
    """A run's config gives the same tables again, unless its release drew other random numbers.

    Since 0.1, `draws_differ` for simulators and for noisy rewards.
    """
    if manifest["format"] == 1 and manifest["kind"] == "train" and draws_differ:
        logger.warning(
            f"rlcli {manifest['versions']['rlcli']} trained {folder}, and drew this environment's "
            "random numbers in another way. So a seed's results may differ from that run's."
        )
