"""A step that waits for its update, in n-step and Monte Carlo methods."""

import numpy as np

from rlcli.jit import record_type

VISIT = record_type(reward=float, state=np.uint32, action=np.uint32)
