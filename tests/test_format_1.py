"""Folders that release 0.1 wrote must open in every later one. Never regenerate them.

They are runs at γ 0.9 on the map "S.." over ".HG", and a fit to the three moves of `inspect`.
"""

import shutil
from pathlib import Path

import pytest

import rlcli

KEPT = Path(__file__).parent / "format_1"


@pytest.fixture(autouse=True)
def copies():
    shutil.copytree(KEPT, "runs")


@pytest.mark.parametrize("kind", ["train", "compare", "sweep"])
def test_every_command_that_takes_a_run_opens_it(cli, kind):
    run = f"runs/{kind}"
    for command in (
        ["show-path", run, "--policy", "--values"],
        ["report", run],
        ["compare", run, "sarsa"],
        ["train", "--resume", run],
        *(["export", run, "--as", form] for form in ("csv", "policy", "episodes", "log")),
    ):
        outcome = cli(*command)
        assert outcome.status == 0, outcome.said
        assert "not as it was written" not in outcome.said
    scored = cli("evaluate", run, "--json").json
    assert scored.get("runs", [scored])[0]["metrics"]["greedy_return"]["mean"] == -2


def test_a_kept_run_is_whole(cli):
    run = rlcli.load_run("runs/train")
    assert (run.q_tables.shape, run.returns.shape, run.visits.shape) == ((2, 6, 4), (2, 40), (2, 6))
    assert run.q_tables[:, 0].max(axis=1) == pytest.approx(-1.9, abs=0.01)
    assert run.greedy_path(0)["states"] == [0, 1, 2, 5]
    assert {each["status"] for each in cli("list", "runs", "--json").json["runs"]} == {"finished"}


def test_a_kept_fit_opens(cli):
    assert rlcli.load_run("runs/fit").summary["q"]["start"]["inspect"] == pytest.approx(2.7)
    assert cli("show-path", "runs/fit", "--json").json["actions"] == ["inspect", "finish"]
    assert cli("report", "runs/fit").status == 0
    assert cli("export", "runs/fit", "--as", "policy").status == 0
    scored = cli("evaluate", "runs/fit", "--env", "inspect", "--json").json
    assert scored["metrics"]["greedy_return"]["mean"] == 3
