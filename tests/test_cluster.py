"""Real Dask schedulers and workers, all on 127.0.0.1."""

import json
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from long_runs import (
    BRIEFLY_LIVE,
    PAYS,
    PLUG_IN,
    contents,
    corridor_config,
    has_ended,
    seeds_done,
    started,
    stuck_process,
    wait_until,
)

import rlcli
from rlcli.compute.cluster import ClusterPool

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@dataclass
class Cluster:
    address: str
    scheduler: subprocess.Popen
    workers: list


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch, workers):
    """A scheduler and its workers, each in an empty folder of its own."""
    # Whoever is fetching from a worker as it is killed would otherwise keep trying for 30 s.
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "5s")
    with ExitStack() as stack:

        def dask(*arguments):
            folder = tmp_path_factory.mktemp("machine")
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = started(*arguments, *LOOPBACK, module="dask", cwd=folder, **quiet)
            return stack.enter_context(process)

        def address():
            with suppress(OSError, ValueError):
                return json.loads(file.read_text())["address"]

        file = Path("scheduler.json").absolute()
        scheduler = dask("scheduler", "--port", 0, "--scheduler-file", file)
        found = wait_until(address)
        options = ("--nthreads", 1, "--no-nanny", "--local-directory", ".")
        yield Cluster(found, scheduler, [dask("worker", found, *options) for _ in range(workers)])


@pytest.mark.parametrize("workers", [2])
def test_work_travels_to_workers_and_outlives_the_death_of_one(cluster, write, monkeypatch):
    write("mine.py", "from neighbour import BONUS" + PLUG_IN.format(target="step.reward + BONUS"))
    write("neighbour.py", "BONUS = 0.25")
    write("room.txt", "S..\n.#.\n..G")
    items = ("qlearning", "./mine.py:Mine")
    settings = {"env": {"name": "room.txt", "slip": 0.2}, "seeds": 6, "steps": 500}
    rlcli.compare(*items, out="here", **settings)

    def submit_without_files(*arguments):
        for name in gone:
            Path(name).unlink(missing_ok=True)
        return submit(*arguments)

    submit, gone = ClusterPool.submit, ["mine.py", "neighbour.py", "room.txt"]
    monkeypatch.setattr(ClusterPool, "submit", submit_without_files)
    rlcli.compare(*items, out="there", cluster=cluster.address, **settings)
    assert contents("there") == contents("here")

    for bonus in (1, 2):  # The workers have met another `params`, and other data.
        write("pays.py", PAYS)
        write("params.py", f"BONUS = {bonus}")
        write("pay.txt", f"{10 * bonus}")
        gone[:] = ["pays.py", "params.py", "pay.txt"]
        run = rlcli.train(env="pays.py:Pays", cluster=cluster.address, **BRIEFLY_LIVE)
        assert run.returns.mean() == 11 * bonus

    config = corridor_config("hang", seed=2, seeds=6)
    with started("train", config, "--cluster", cluster.address, "--out", "live") as process:
        worker = psutil.Process(wait_until(stuck_process)).parent()
        assert worker.pid in [each.pid for each in cluster.workers]
        worker.kill()
        Path("switch").unlink()
        status, said = process.finish()
    assert status == 0, said
    rlcli.train(config, out="live-here", workers=1)
    assert contents("live") == contents("live-here")


@pytest.mark.parametrize("workers", [1])
def test_ctrl_c_frees_the_workers_and_a_dead_scheduler_is_reported(cluster):
    config = corridor_config("hang", seed=0, seeds=1)
    with started("train", config, "--cluster", cluster.address, "--out", "run") as process:
        seed = psutil.Process(wait_until(stuck_process))
        process.press_ctrl_c()
        status, said = process.finish()
    assert status == 130
    assert said.endswith("rlcli train --resume run\n")
    assert "Traceback" not in said
    wait_until(lambda: has_ended(seed))

    Path("switch.reached").unlink()
    with started("train", "--resume", "run", "--cluster", cluster.address) as process:
        wait_until(stuck_process)
        cluster.scheduler.kill()
        status, said = process.finish()
    assert status == 1
    assert "stopped answering" in " ".join(said.split())
    assert said.endswith("rlcli train --resume run\n")
    assert "Traceback" not in said


def require_tls(monkeypatch):
    """In Dask's configuration, as the manual advises."""
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert"
    subprocess.run(make.split(), check=True, capture_output=True)
    files = {name: str(Path(name).absolute()) for name in ("key", "cert")}
    tls = {"ca-file": files["cert"], "scheduler": files, "worker": files, "client": files}
    comm = {"require-encryption": True, "tls": tls}
    Path("dask.yaml").write_text(json.dumps({"distributed": {"comm": comm}}))
    monkeypatch.setenv("DASK_CONFIG", str(Path("dask.yaml").absolute()))


def test_a_local_cluster_listens_on_loopback_alone_and_ends_with_its_command(monkeypatch):
    if shutil.which("openssl"):
        require_tls(monkeypatch)
    config = corridor_config("hang", seed=1, seeds=2)
    with started("train", config, "--cluster", "local", "--workers", 1, "--out", "run") as process:
        wait_until(lambda: stuck_process() and seeds_done("run"))
        family = [psutil.Process(process.pid), *process.children()]
        sockets = [each for member in family for each in member.net_connections()]
        process.press_ctrl_c()
        status, said = process.finish()

    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    assert status == 130
    assert said.endswith("rlcli train --resume run\n")
    assert "Traceback" not in said
    wait_until(lambda: all(map(has_ended, family)))


@pytest.mark.parametrize("port", ["closed", "silent"])
def test_a_port_without_a_scheduler_is_refused(refused, monkeypatch, port):
    monkeypatch.setattr("rlcli.compute.cluster._SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if port == "silent":
            ours.listen()
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        said = refused("train", "--env", "cliff", "--cluster", address)
    assert f"no Dask scheduler answers at {address}" in said
