"""The algorithms, a file each. All that an algorithm needs is imported from here."""

from rlcli.agents.parts.counts import Counts
from rlcli.agents.parts.episode import Episode
from rlcli.agents.parts.gain import Gain
from rlcli.agents.parts.importance import ImportanceMeans, Weighting
from rlcli.agents.parts.memory import Memory, PlanningSteps
from rlcli.agents.parts.planner import Planner
from rlcli.agents.parts.preferences import Preferences
from rlcli.agents.parts.priority_queue import PriorityQueue
from rlcli.agents.parts.state_values import StateValues
from rlcli.agents.parts.traces import TraceKind, Traces
from rlcli.agents.parts.visits import VISIT
from rlcli.agents.parts.window import Window, WindowLength
from rlcli.engine.agent import Meter, Setup, Step, algorithm
from rlcli.engine.exploration import Explorer
from rlcli.engine.rates import Counted, Rate
from rlcli.engine.streams import Stream
from rlcli.engine.table import QTable
from rlcli.errors import InputError
from rlcli.jit import Record, compiled, index, record, record_type
from rlcli.options import Count, Flag, NonNegative, Number, Positive, Probability, Whole
from rlcli.schedules import ONE_OVER_N, Schedule, StepSize

__all__ = [
    "ONE_OVER_N",
    "VISIT",
    "Count",
    "Counted",
    "Counts",
    "Episode",
    "Explorer",
    "Flag",
    "Gain",
    "ImportanceMeans",
    "InputError",
    "Memory",
    "Meter",
    "NonNegative",
    "Number",
    "Planner",
    "PlanningSteps",
    "Positive",
    "Preferences",
    "PriorityQueue",
    "Probability",
    "QTable",
    "Rate",
    "Record",
    "Schedule",
    "Setup",
    "StateValues",
    "Step",
    "StepSize",
    "Stream",
    "TraceKind",
    "Traces",
    "Weighting",
    "Whole",
    "Window",
    "WindowLength",
    "algorithm",
    "compiled",
    "index",
    "record",
    "record_type",
]
