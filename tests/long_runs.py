"""What the tests of stopping, resuming and clusters share."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

PATIENCE = 90  # seconds; only a hang lasts this long

PLUG_IN = """
from typing import NamedTuple
from rlcli.agents import QTable

class Mine(NamedTuple):
    q: QTable

    @classmethod
    def build(cls, setup):
        return cls(setup.q)

    def learn(self, step):
        self.q.update(step.state, step.action, {target})
"""

# One step, paid from a module and a data file beside it.
PAYS = """
from pathlib import Path
import gymnasium as gym
from params import BONUS

class Pays(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, BONUS + float(Path(__file__).with_name("pay.txt").read_text()), True, False, {}
"""
BRIEFLY_LIVE = {"seeds": 2, "episodes": 2, "eval_episodes": 1, "live": True}

# A live environment that does `trouble` in one seed, for as long as the file `switch` exists.
CORRIDOR = """
import os, pathlib, time
import gymnasium as gym

class Corridor(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(2)

    def __init__(self, trouble, in_seed, switch):
        self.trouble, self.in_seed, self.switch = trouble, in_seed, pathlib.Path(switch)
        self.chosen = False

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.chosen |= seed == self.in_seed or self.in_seed == "all"
        self.place = 0
        return 0, {}

    def step(self, action):
        while self.chosen and self.switch.exists():
            if self.trouble == "raise":
                raise ValueError("the motor stalled")
            if self.trouble == "die":
                os._exit(3)
            self.switch.with_suffix(".reached").write_text(str(os.getpid()))
            time.sleep(0.05)
        self.place = max(0, self.place + (1 if action else -1))
        return self.place, -self.np_random.random(), self.place == 4, False, {}
"""


def corridor_config(trouble, seed, seeds=4):
    """Write the environment and its config, with the trouble switched on."""
    from rlcli.engine.streams import WORLD
    from rlcli.envs.gym.simulations import reset_seed

    Path("corridor.py").write_text(CORRIDOR)
    Path("switch").touch()
    env = {
        "name": "./corridor.py:Corridor",
        "trouble": trouble,
        "in_seed": "all" if seed is None else int(reset_seed(seed, WORLD)),
        "switch": str(Path("switch").absolute()),
    }
    config = {"env": env, "episodes": 10, "max_steps": 20, "eval_episodes": 3, "seeds": seeds}
    Path("corridor.yaml").write_text(json.dumps(config | {"live": True}))
    return "corridor.yaml"


def stuck_process():
    """The id of the process in which the corridor is stuck, or None."""
    with suppress(OSError, ValueError):
        return int(Path("switch.reached").read_text())


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def seeds_done(run):
    progress = Path(run, ".progress.part")
    return np.count_nonzero(np.fromfile(progress, np.int64)) if progress.exists() else 0


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


class Started(subprocess.Popen):
    def press_ctrl_c(self):
        os.killpg(self.pid, signal.SIGINT)  # as a terminal does

    def children(self):
        return psutil.Process(self.pid).children(recursive=True)

    def finish(self):
        """Its exit status, and what it told the user."""
        _, stderr = self.communicate(timeout=PATIENCE)
        return self.returncode, stderr


@contextmanager
def started(*arguments, module="rlcli", **options):
    """A real process, in a process group of its own."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with Started(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def contents(folder):
    """Every file of a finished folder, by name, apart from what depends on where the folder is."""
    files = {}
    for file in Path(folder).rglob("[!.]*"):
        if not file.is_file():
            continue
        content = file.read_bytes()
        if file.name == "summary.json":
            content = content.replace(f'"path": "{folder}'.encode(), b"")
        if file.name == "run.json":
            content = json.loads(content)
            del content["files"]["summary.json"], content["checksum"]
            content.pop("versions", None)  # of the libraries that happened to be loaded
        files[str(file.relative_to(folder))] = content
    assert "run.json" in files
    return files
