import gc
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from typer.main import get_command
from typer.testing import CliRunner

ROOT = Path(__file__).parents[1]

# Set before Numba is imported, and inherited by every process that a test starts.
os.environ["RLCLI_CACHE_DIR"] = str(ROOT / ".pytest_cache" / "compiled")
os.environ["COLUMNS"] = "80"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("FORCE_COLOR", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of them would parse rlcli anew

# Compiling and drawing make millions of objects, and Python's default collects after every 700.
gc.set_threshold(100_000)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.status == 0, self.stderr
        return json.loads(self.stdout, parse_constant=lambda name: pytest.fail(f"{name} in JSON"))

    @property
    def said(self):
        """Everything printed, with line wrapping undone."""
        return " ".join((self.stdout + self.stderr).split())


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def in_process(monkeypatch):
    """Train a live environment's seeds in this process. Starting a child takes half a second."""
    monkeypatch.setattr("rlcli.compute.pools.compiling_is_off", lambda: True)


@pytest.fixture
def uncompiled(monkeypatch, in_process):
    """Run the training loop as plain Python.

    Each new combination of agent, world, exploration and schedule takes a second to compile. So use
    this for a run of a thousand steps or so, if other tests compile each of its parts.
    """
    import numpy as np

    from rlcli.engine.rollout import rollout

    plain = np.errstate(all="ignore")(rollout._function)
    monkeypatch.setattr(rollout, "prepared", lambda *_: plain)


@pytest.fixture
def unrendered(monkeypatch):
    """Build and lay out each figure, but leave its PNG and SVG empty, in half the time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


@pytest.fixture(scope="session")
def configs():
    return ROOT / "configs"


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process. An exception that escapes it fails the test."""
    from rlcli.cli.main import app

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.stderr)

    # Typer's runner builds the parser anew for each command, which takes longer than most of them.
    with patch("typer.testing._get_command", cache(get_command)):
        yield run


@pytest.fixture(scope="session")
def process():
    """Run a command as a real process. Keyword arguments are added to its environment."""

    def run(*arguments, **environment):
        command = [sys.executable, "-m", "rlcli", *map(str, arguments)]
        result = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | environment, timeout=120
        )
        return Outcome(result.returncode, result.stdout, result.stderr)

    return run


@pytest.fixture
def refused(cli):
    """Run a command on bad input, check that it exits with 2 and writes nothing; give its words."""

    def run(*arguments):
        before = set(Path().rglob("*"))
        outcome = cli(*arguments)
        assert (outcome.status, outcome.stdout) == (2, ""), outcome.said
        assert set(Path().rglob("*")) == before
        return outcome.said

    return run


@pytest.fixture(scope="session")
def write():
    def save(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
