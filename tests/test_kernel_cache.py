"""Machine code is kept on disk, and is only ever used for the code that it was made from."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from rlcli.jit import kernel

KERNEL = """\
from rlcli.jit import kernel
from {factor} import scaled

@kernel
def answer(x):
    return scaled(x)
"""
FACTOR = """\
from rlcli.jit import inline
FACTOR = {}

@inline
def scaled(x):
    return FACTOR * x
"""
# The log says when something is compiled.
SCRIPT = """\
import logging, sys, first, second
logging.basicConfig(level="INFO", stream=sys.stdout, format="%(message).9s")
print(first.answer(1))
print(second.answer(1))
"""


def start():
    command, env = [sys.executable, "-B", "-c", SCRIPT], os.environ | {"RLCLI_CACHE_DIR": "cache"}
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)


def answers(process=None):
    return (process or start()).communicate()[0].split()


@pytest.fixture(autouse=True)
def kernels(in_empty_folder, write):
    for name, factor in (("first", 2), ("second", 3)):
        write(f"{name}.py", KERNEL.format(factor=f"{name}_factor"))
        write(f"{name}_factor.py", FACTOR.format(factor))


def test_processes_fill_one_cache_at_once_and_a_damaged_file_is_compiled_anew():
    for process in [start(), start()]:
        assert [word for word in answers(process) if word != "Compiling"] == ["2", "3"]

    damaged, _ = Path("cache").glob("*/*")
    machine_code = bytearray(damaged.read_bytes())
    machine_code[len(machine_code) // 2] ^= 0xFF
    damaged.write_bytes(machine_code)
    assert answers() in (["Compiling", "2", "3"], ["2", "Compiling", "3"])


def test_kernels_of_one_name_keep_their_own_code_until_it_is_edited_or_long_unused(write):
    unused, used = (write(f"cache/{digit * 16}/{'a' * 32}", "code") for digit in "01")
    not_ours = write("cache/thesis/draft.txt", "text")
    a_year_ago = time.time() - 365 * 24 * 3600
    for path in (unused, unused.parent, not_ours, not_ours.parent):
        os.utime(path, (a_year_ago, a_year_ago))

    assert answers() == ["Compiling", "2", "Compiling", "3"]
    assert [path.exists() for path in (unused.parent, used, not_ours)] == [False, True, True]

    write("first.py", f"# A comment changes nothing.\n{Path('first.py').read_text()}")
    write("second_factor.py", FACTOR.format(5))
    assert answers() == ["2", "Compiling", "5"]


def test_arguments_that_numba_types_alike_share_their_machine_code():
    @kernel
    def corner(table, factor):
        return table[0, -1] * factor

    square = np.arange(4.0).reshape(2, 2)
    code = corner.prepared(square, 3.0)
    assert corner.prepared(square[:1], np.float64(3)) is code  # One row is in both orders at once.
    assert (corner(square, 3.0), corner(square.T, 3.0)) == (3, 6)
