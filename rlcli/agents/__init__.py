"""The algorithms, a file each. All that an algorithm needs is imported from here."""

from rlcli.agents.parts.memory import Memory, PlanningSteps
from rlcli.agents.parts.priority_queue import PriorityQueue
from rlcli.agents.parts.traces import TraceKind, Traces
from rlcli.agents.parts.visits import VISIT
from rlcli.engine.agent import Meter, Setup, Step, algorithm
from rlcli.engine.exploration import Explorer
from rlcli.engine.rates import Counted, Rate
from rlcli.engine.streams import Stream
from rlcli.engine.table import QTable
from rlcli.jit import Record, compiled, index, record, record_type
from rlcli.options import Count, Flag, NonNegative, Number, Positive, Probability, Whole
from rlcli.schedules import Schedule

__all__ = [
    "VISIT",
    "Count",
    "Counted",
    "Explorer",
    "Flag",
    "Memory",
    "Meter",
    "NonNegative",
    "Number",
    "PlanningSteps",
    "Positive",
    "PriorityQueue",
    "Probability",
    "QTable",
    "Rate",
    "Record",
    "Schedule",
    "Setup",
    "Step",
    "Stream",
    "TraceKind",
    "Traces",
    "Whole",
    "algorithm",
    "compiled",
    "index",
    "record",
    "record_type",
]
