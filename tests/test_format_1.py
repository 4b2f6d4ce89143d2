"""Folders that release 0.1 wrote must open in every later one. Never regenerate them.

Most are runs at γ 0.9 on the map "S.." over ".HG". The fit is to the three moves of `inspect`.
"""

import json
import shutil
from pathlib import Path

import pytest

import rlcli

KEPT = Path(__file__).parent / "format_1"

pytestmark = pytest.mark.usefixtures("in_process", "unrendered")


@pytest.fixture(autouse=True)
def copies():
    shutil.copytree(KEPT, "runs")


@pytest.mark.parametrize("kind", ["train", "compare", "sweep", "steps", "plug-in"])
def test_every_command_that_takes_a_run_opens_it(cli, kind):
    run = f"runs/{kind}"
    for command in (
        ["show-path", run, "--policy", "--values"],
        ["report", run],
        ["compare", run, "sarsa"],
        ["train", "--resume", run],
        *(["export", run, "--as", form] for form in ("csv", "policy", "episodes", "curves", "log")),
    ):
        outcome = cli(*command)
        assert outcome.status == 0, outcome.said
        assert "not as it was written" not in outcome.said
    scored = cli("evaluate", run, "--json").json
    assert scored.get("runs", [scored])[0]["metrics"]["greedy_return"]["mean"] == -2


@pytest.mark.parametrize("kind", ["train", "steps", "prediction"])
def test_an_old_config_gives_the_same_tables_again(cli, kind):
    assert "another way" not in cli("train", f"runs/{kind}", "--out", "again").said
    assert (rlcli.load_run("again").q_tables == rlcli.load_run(f"runs/{kind}").q_tables).all()


def test_an_old_config_whose_draws_have_changed_is_pointed_out(cli):
    assert "random numbers in another way" in cli("train", "runs/live", "--out", "again").said
    assert "another way" not in cli("train", "again").said


def test_a_kept_run_is_whole(cli):
    run = rlcli.load_run("runs/train")
    assert (run.q_tables.shape, run.returns.shape, run.visits.shape) == ((2, 6, 4), (2, 40), (2, 6))
    assert run.q_tables[:, 0].max(axis=1) == pytest.approx(-1.9, abs=0.01)
    assert run.greedy_path(0)["states"] == [0, 1, 2, 5]
    statuses = [each["status"] for each in cli("list", "runs", "--json").json["runs"]]
    assert sorted(statuses) == ["finished"] * 8 + ["unfinished"]


@pytest.mark.parametrize(
    "kind", ["train", "live", "prediction", "steps", "plug-in", "compare", "sweep"]
)
def test_opening_keeps_every_figure_and_changes_no_file(kind):
    saved = json.loads((KEPT / kind / "summary.json").read_text())
    summary = rlcli.load_run(f"runs/{kind}").summary
    assert {key: summary[key] for key in saved} == saved | {"path": f"runs/{kind}"}
    for file in (KEPT / kind).rglob("*.*"):
        assert Path("runs", file.relative_to(KEPT)).read_bytes() == file.read_bytes()


@pytest.mark.parametrize(("kind", "forms"), [("live", "policy log"), ("prediction", "csv curves")])
def test_live_and_prediction_runs_open(cli, kind, forms):
    run = f"runs/{kind}"
    for command in (
        ["show-path", run],
        ["report", run],
        ["compare", run, run],
        *(["export", run, "--as", form] for form in forms.split()),
    ):
        outcome = cli(*command)
        assert outcome.status == 0, outcome.said


def test_curves_that_were_never_recorded_are_absent():
    run, by_steps = rlcli.load_run("runs/train"), rlcli.load_run("runs/steps")
    assert run.curve("return").values.tolist() == run.returns.tolist()
    assert run.curve("total_reward").values[:, -1].tolist() == run.returns.sum(axis=1).tolist()
    for name in ("regret", "best_action", "value_gap", "q_error"):
        with pytest.raises(rlcli.InputError, match=f"no {name} curve"):
            run.curve(name)
    with pytest.raises(rlcli.InputError, match="no total_reward curve"):
        by_steps.curve("total_reward")  # The last episode's reward was not kept.


def test_an_unfinished_run_gives_its_seeds_and_the_way_to_train_it_anew(cli):
    run = rlcli.load_run("runs/unfinished", unfinished=True)
    assert 0 < len(run.seeds) == len(run.q_tables) == len(run.returns) < len(run.done)
    assert "Finish it with rlcli 0.1.0," in cli("report", "runs/unfinished").said
    assert (
        "rlcli train runs/unfinished/config.yaml"
        in cli("train", "--resume", "runs/unfinished").said
    )
    assert cli("train", "runs/unfinished/config.yaml", "--json").json["seeds"] == len(run.done)


def test_a_kept_fit_opens(cli):
    assert rlcli.load_run("runs/fit").summary["q"]["start"]["inspect"] == pytest.approx(2.7)
    assert cli("show-path", "runs/fit", "--json").json["actions"] == ["inspect", "finish"]
    assert cli("report", "runs/fit").status == 0
    assert cli("export", "runs/fit", "--as", "policy").status == 0
    scored = cli("evaluate", "runs/fit", "--env", "inspect", "--json").json
    assert scored["metrics"]["greedy_return"]["mean"] == 3
