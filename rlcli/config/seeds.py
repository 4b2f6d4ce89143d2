"""Seeds as users write them: a count, a list, or a range such as 0-9."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.errors import InputError
from rlcli.options import Count, Whole, checked

_LARGEST = 2**63 - 1
_RANGE = re.compile(r"(\d{1,19})\s*(?:-|–|\.\.)\s*(\d{1,19})")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")


def parse_seeds(written: Any, may_repeat: bool = False) -> Sequence[int]:
    if isinstance(written, str) and "," in written:
        if _THOUSANDS.fullmatch(written):
            raise InputError(f"'{written}' may be a count or a list. Write 1000, or [1, 200].")
        written = written.split(",")
    if isinstance(written, str) and (ends := _RANGE.fullmatch(written.strip())):
        written = range(int(ends[1]), int(ends[2]) + 1)
    if isinstance(written, range):
        limits.at_most(limits.SEEDS, (written.stop - written.start) // written.step, "seeds")
        seeds: Sequence[int] = written
    elif isinstance(written, list | tuple | np.ndarray):
        seeds = checked(list[Whole], list(written))
        twice = [seed for seed, count in Counter(seeds).items() if count > 1]
        if twice and not may_repeat:
            raise InputError(
                f"seed {twice[0]} is listed twice, which would count one result as two."
            )
    else:
        count = checked(Count, written)
        limits.at_most(limits.SEEDS, count, "seeds")
        seeds = range(count)
    if not seeds:
        raise InputError("there are none. Write a count (100), a range (0-9) or a list ([3, 7]).")
    ends_of = (seeds[0], seeds[-1]) if isinstance(seeds, range) else seeds
    if min(ends_of) < 0 or max(ends_of) > _LARGEST:
        raise InputError(f"each must be from 0 to {_LARGEST}.")
    return seeds


def write_seeds(seeds: Sequence[int]) -> int | str | list[int]:
    if isinstance(seeds, range) and seeds.step == 1:
        return len(seeds) if seeds.start == 0 else f"{seeds[0]}-{seeds[-1]}"
    return list(seeds)
