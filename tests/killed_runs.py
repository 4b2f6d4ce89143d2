"""Kill a command just before one of its writes, once for every nth write that it makes.

    python killed_runs.py N COMMAND...

This leaves the folders killed-1, killed-(1 + N), ... Each is made by a fork of this process, which
saves the start-up time.
"""

import os
import signal
import sys
from itertools import count

from typer.main import get_command

from rlcli.cli.main import app
from rlcli.compute.pools import LocalPool


def die_before_write(number):
    writes = count(1)

    def on_event(event, details):
        opens_to_write = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        changes = opens_to_write or event in ("os.rename", "os.remove")
        if changes and "killed-" in str(details[0]) and next(writes) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(on_event)


def main(stride, *command):
    LocalPool.steps_a_batch = 1  # A batch for each seed.
    run = get_command(app)
    run([*command, "--out", "warm-up"], standalone_mode=False)
    for number in count(1, int(stride)):
        if os.fork() == 0:
            die_before_write(number)
            run([*command, "--out", f"killed-{number}"], standalone_mode=False)
            os._exit(0)
        if not os.WIFSIGNALED(os.wait()[1]):
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
