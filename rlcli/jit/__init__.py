"""Everything that rlcli has to know about Numba, kept out of the algorithms' way."""

from rlcli.jit.hints import either, rarely
from rlcli.jit.kernels import Kernel, compiling_is_off, kernel
from rlcli.jit.memory import Record, frozen, index, pack, plain, record, record_type, stop_requested
from rlcli.jit.methods import compiled, inline, unchecked
from rlcli.jit.threads import in_background, interruptible, on_all_cores, usable_cores

__all__ = [
    "Kernel",
    "Record",
    "compiled",
    "compiling_is_off",
    "either",
    "frozen",
    "in_background",
    "index",
    "inline",
    "interruptible",
    "kernel",
    "on_all_cores",
    "pack",
    "plain",
    "rarely",
    "record",
    "record_type",
    "stop_requested",
    "unchecked",
    "usable_cores",
]
