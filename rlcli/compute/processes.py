"""Child processes that train seeds of a live environment, one at a time.

No library's pool will do. Those of multiprocessing need `if __name__ == "__main__"` in the user's
script. Loky's do not, but after a `kill -9` of the parent its workers live on (version 3.7). Given
a thread that ends them, it warns of leaked semaphores, and leaves them in /dev/shm if the whole
process group was killed.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from rlcli.errors import SeedFailed
from rlcli.jobs.job import Job
from rlcli.store.writer import Batch

# As `python -m`, but without collecting garbage during the imports, which adds a fifth to them.
_START = "import gc, runpy; gc.set_threshold(10**6); runpy.run_module({!r}, run_name='__main__')"


def start_child(module: str, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    """Run a module out of reach of Ctrl-C. It should leave when its stdin closes, which happens
    however this process ends."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        options["start_new_session"] = True
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _START.format(module), *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(each or "." for each in sys.path)},
        **options,
    )


class SeedProcess:
    def __init__(self) -> None:
        self._child: Any = start_child(__name__)
        self.closed = False

    def train(self, job: Job, seeds: Sequence[int]) -> Batch | None:
        import cloudpickle

        request = cloudpickle.dumps((job, seeds))
        try:
            _send(request, self._child.stdin)
            reply: Batch | Exception | None = pickle.load(self._child.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.close()
            raise SeedFailed(
                f"the process that ran seed {seeds[0]} died, from a crash or for lack of memory"
            ) from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        with suppress(OSError):
            _kill_with_children(self._child.pid)
        self._child.wait()
        for pipe in (self._child.stdin, self._child.stdout):
            with suppress(OSError):
                pipe.close()


def _send(message: Any, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _kill_with_children(pid: int) -> None:
    """An environment may have started a simulator."""
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        os.kill(pid, signal.SIGTERM)
    else:
        os.killpg(pid, signal.SIGKILL)


def _serve() -> None:
    # The environment must not read the requests, nor print among the replies.
    incoming, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if sys.platform != "win32":  # A fork that kept the pipe open would hide this process's death.
        os.register_at_fork(after_in_child=replies.close)

    gc.freeze()
    gc.set_threshold(10_000)  # An environment's garbage may be large.
    requests: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    while True:
        try:
            job, seeds = pickle.loads(requests.get())
            reply = job.train(seeds)
        except Exception as error:
            reply = error
        with suppress(BrokenPipeError):
            _send(reply, replies)


def _listen(incoming: IO[bytes], requests: "SimpleQueue[bytes]") -> None:
    """On a thread of its own, to notice the parent's death even in the middle of a seed."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(incoming))
    _kill_with_children(os.getpid())


if __name__ == "__main__":
    _serve()
