"""Input past a limit is refused with its size, before anything of that size is made."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from long_runs import started

import rlcli
from rlcli import InputError, limits

ALIAS_BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
TENTHS_OF_A_PERCENT = [n / 1000 for n in range(1, 1001)]
HUGE_SWEEP = {
    "env": "cliff",
    "sweep": dict.fromkeys(("alpha", "gamma", "epsilon"), TENTHS_OF_A_PERCENT),
}
TOO_LARGE = {
    "aliases": (ALIAS_BOMB, "5,000,000"),
    "nesting": ("env: " + "[" * 100_000 + "]" * 100_000, "nest"),
    "seeds": ("{env: cliff, seeds: 1e12}", "1,000,000,000,000 seeds"),
    "bins": ("{env: CartPole-v1, bins: [1, 1, 1, 1e9]}", "1,000,000,000 states"),
    "horizon": ("{env: cliff, horizon: 1e9}", "48,000,000,000 states"),
    "episodes": ("{env: cliff, seeds: 100, episodes: 1e9}", "100,000,000,000 episodes"),
    "memory": ("{env: cliff, seeds: 1, episodes: 2e8}", "needs about 3.2 GB of memory"),
    "sweep": (json.dumps(HUGE_SWEEP), "1,000,000,000 sweep cells"),
}
RUN_EACH = """
import json, sys
from typer.testing import CliRunner
from rlcli.cli.main import app

for command in json.loads(sys.argv[1]):
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    print(json.dumps([result.exit_code, result.stderr]))
"""


def cap_memory_and_time():
    resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def test_too_much_is_refused_under_a_cap_on_memory_and_time(write):
    commands = [
        ["sweep" if case == "sweep" else "train", str(write(f"{case}.yaml", config))]
        for case, (config, _) in TOO_LARGE.items()
    ]
    script = [sys.executable, "-c", RUN_EACH, json.dumps(commands)]
    outcomes = subprocess.check_output(script, preexec_fn=cap_memory_and_time).splitlines()
    for (_, size), (status, said) in zip(
        TOO_LARGE.values(), map(json.loads, outcomes), strict=True
    ):
        assert status == 2, said
        assert size in " ".join(said.split())
    assert not Path("runs").exists()


def test_a_huge_config_file_is_not_read(refused, write):
    os.truncate(write("big.yaml", ""), 10**9)
    assert "holds 1,000,000,000 bytes" in refused("train", "big.yaml")


@pytest.mark.parametrize(
    ("line", "folder", "cap", "use", "stat"),
    [
        ("0::/job/step", "job", "memory.max", "memory.current", "inactive_file"),
        ("4:memory:/unseen", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
         "total_inactive_file"),
    ],
)  # fmt: skip
def test_a_containers_cap_on_memory_is_seen(
    refused, write, monkeypatch, line, folder, cap, use, stat
):
    monkeypatch.setattr("rlcli.limits._OWN_CGROUPS", write("own", f"5:cpu:/\n{line}\n"))
    monkeypatch.setattr("rlcli.limits._CGROUPS", Path("groups"))
    write("groups/job/step/memory.max", "max\n")
    write(f"groups/{folder}/{cap}", "100000000\n")
    write(f"groups/{folder}/{use}", "90000000\n")
    write(f"groups/{folder}/memory.stat", f"anon 5\n{stat} 20000000\n")
    assert "and 30.0 MB is free" in refused("train", "--env", "cliff", "--episodes", 10**7)


def test_results_that_would_not_fit_the_disk_are_refused(refused, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=10**8))
    # A thousand seeds of 100,000 episodes, at 16 bytes each.
    said = refused("train", "--env", "cliff", "--seeds", 1000, "--episodes", 100_000)
    assert "need about 1.6 GB of disk, and 100.0 MB is free" in said


def test_a_size_with_too_many_digits_to_print_is_given_as_a_power_of_ten():
    with pytest.raises(InputError, match=r"about 10\^5000 states"):
        limits.at_most(limits.STATES, 10**5000, "states")


def test_ten_times_the_seeds_take_about_the_same_memory():
    def peak(seeds):
        # Few steps and a large table: holding all of the larger run's results would take 240 MB.
        arguments = ("--env", "taxi", "--episodes", 1, "--seeds", seeds, "--workers", 1)
        with started("train", *arguments, "--json") as process:
            process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    rlcli.train(env="taxi", episodes=1, seeds=1)  # The compiler's memory should not count.
    assert peak(8000) < 1.5 * peak(800)
