"""Episodes that were played to score a policy, and the scores that follow from them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.mdp.model import Floats
from rlcli.mdp.paths import GOAL, LIMIT

# `signal` is the return with any shaping. `rule` tells the episodes of baselines apart.
PLAYED = np.dtype(
    [("reward", "f8"), ("signal", "f8"), ("steps", "i4"), ("end", "i2"), ("rule", "i2")]
)
AT_RANDOM = -1  # Any other rule is an action, which is always taken.


def scores_of(episodes: NDArray[Any], marks_success: bool, is_shaped: bool) -> dict[str, Floats]:
    """The means along the last axis."""
    successes = (episodes["end"] == GOAL).mean(axis=-1)
    scores = {
        "greedy_return": episodes["reward"].mean(axis=-1),
        "greedy_success": successes if marks_success else successes * np.nan,
        "unfinished": (episodes["end"] == LIMIT).mean(axis=-1),
    }
    return scores | ({"shaped_return": episodes["signal"].mean(axis=-1)} if is_shaped else {})
