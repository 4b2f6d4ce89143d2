"""The largest input that rlcli accepts. Each is checked before anything of that size is made."""

import math
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rlcli.errors import InputError

FILE_BYTES = 32_000_000  # a config, a map, a YAML model or a Python file
KEPT_DATA_BYTES = 32_000_000  # of the data files beside a Python file, which a run keeps
YAML_DEPTH = 32
YAML_VALUES = 5_000_000  # with aliases expanded
STATES = 20_000_000
PAIRS = 100_000_000  # states times actions
OUTCOMES = 200_000_000
COUNTS = 250_000_000  # states times actions times next states, for ucbvi and psrl
HISTORIES = 1_000_000  # of a model, which are listed one by one
TILINGS = 128
SEEDS = 10_000_000
MAX_STEPS = 1_000_000_000
EPISODES = 10_000_000_000  # over all seeds and cells
STEPS = 10_000_000_000_000  # a step budget, over all seeds and cells
SWEEP_CELLS = 10_000
SWEEPS = 1_000_000  # or steps of a horizon, in solve
TRACED_UPDATES = 1_000_000
OUTPUT_BYTES = 1_000_000_000_000

_NOT_WORTH_CHECKING = 50_000_000
_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For versions 2 and 1 of cgroups: the files of the cap and the use, and a prefix in memory.stat.
_CGROUP_NAMES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def at_most(limit: int, asked: int, what: str) -> None:
    if asked > limit:
        raise InputError(f"that is {_count(asked)} {what}, and the limit is {limit:,}.")


def _count(number: int) -> str:
    """Powers and products of a user's numbers can have more digits than Python will print."""
    return f"{number:,}" if number < 10**24 else f"about 10^{math.log10(number):.0f}"


def check_model(states: int, actions: int, outcomes: int) -> None:
    at_most(STATES, states, "states")
    at_most(PAIRS, states * actions, "state-action pairs")
    at_most(OUTCOMES, outcomes, "outcomes")
    check_memory(60 * states * actions + 100 * outcomes, f"a problem of {states:,} states")


def check_memory(needed: int, what: str) -> None:
    if needed > _NOT_WORTH_CHECKING and needed > (free := free_memory()):
        raise InputError(f"{what} needs about {size(needed)} of memory, and {size(free)} is free.")


def free_memory() -> int:
    import psutil

    free = int(psutil.virtual_memory().available)
    if sys.platform == "linux":
        process = psutil.Process()
        cap, _ = process.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms)
    return max(0, min([free, *_room_in_cgroups()]))


def _room_in_cgroups() -> Iterator[int]:
    """A container or a batch job is capped by its control group, or by any group above that."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_NAMES:
            continue
        cap, use, prefix = _CGROUP_NAMES[controller]
        own = Path(group.lstrip("/"))
        for folder in (_CGROUPS / controller / each for each in (own, *own.parents)):
            with suppress(OSError, ValueError):  # It is out of sight, or its cap is "max".
                room = int((folder / cap).read_text()) - int((folder / use).read_text())
                stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                cached = (f"{prefix}active_file", f"{prefix}inactive_file")  # These can be dropped.
                yield room + sum(int(stat.get(kind, 0)) for kind in cached)


def check_disk(needed: int, path: Path) -> None:
    at_most(OUTPUT_BYTES, needed, "bytes of output")
    existing = next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())
    free = shutil.disk_usage(existing).free
    if needed > free:
        raise InputError(
            f"the results need about {size(needed)} of disk, and {size(free)} is free."
        )


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
