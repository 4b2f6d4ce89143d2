"""The algorithms, a file each. What a user's own algorithm needs can be imported from here."""

from rlcli.engine.agent import Setup, Step, algorithm
from rlcli.engine.exploration import Explorer
from rlcli.engine.streams import Stream
from rlcli.engine.table import QTable
from rlcli.jit import compiled

__all__ = ["Explorer", "QTable", "Setup", "Step", "Stream", "algorithm", "compiled"]
