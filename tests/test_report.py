import base64
import csv
import json
import statistics
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import colormaps

import rlcli
from rlcli.analysis.layout import Slicing
from rlcli.scoring.metrics import METRICS
from rlcli.views.report import curves, sweeps
from rlcli.views.report.figures import plate

T_FOR_FIVE_SEEDS = 2.7764451
ODD = "<b>[red]=1+1"


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.text, self.tags, self.links = "", set(), []
        self.feed(Path(folder, "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def numbers(folder, figure):
    with Path(folder, f"{figure}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def words(folder, figure):
    picture = ElementTree.parse(Path(folder, f"{figure}.svg"))
    return [each.text for each in picture.findall(".//{*}text")]


def figures(folder):
    return {file.stem for file in Path(folder).glob("*.png")}


def drawn(result, name):
    return plate(result, name, Slicing())


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.fixture
def report(cli):
    """Report on a result, and give the report's folder."""
    return lambda result: Path(cli("report", result.path, "--json").json["page"]).parent


@pytest.fixture(scope="module")
def cliff(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cliff") / "run"
    group = rlcli.compare("qlearning", "sarsa", env="cliff", seeds=5, out=folder)
    before = contents(folder)
    printed = cli("report", folder, "--json").json
    return group, folder / "report", before, printed


def test_a_report_adds_its_files_and_changes_nothing_else(cliff):
    group, folder, before, printed = cliff
    assert figures(folder) == {
        *("learning", "spread", "values", "visits", "length"),
        *("regret", "best-action", "value-gap", "q-error", "td-error"),
    }
    endings = ("png", "svg", "csv")
    expected = {folder / f"{name}.{ending}" for name in figures(folder) for ending in endings}
    assert set(map(Path, printed["files"])) == expected | {folder / "report.html"}
    assert (printed["path"], printed["page"]) == (str(group.path), str(folder / "report.html"))
    assert printed["differences"] == group.summary["differences"]
    assert contents(group.path) == before | contents(folder)
    assert (folder / "learning.png").read_bytes().startswith(b"\x89PNG")


def test_the_page_holds_its_figures_verdicts_and_config(cliff):
    group, folder, *_ = cliff
    page = Page(folder)
    assert all(link.startswith("data:") for link in page.links)
    embedded = {base64.b64decode(link.partition(",")[2]) for link in page.links} - {b""}
    assert embedded == {file.read_bytes() for file in folder.glob("*.svg")}
    for part in (*group.summary["verdict"].values(), "algorithm: sarsa", "goal in 13 steps"):
        assert part in page.text


def test_a_curve_is_the_mean_over_seeds_with_students_interval(cliff):
    group, folder, *_ = cliff
    last = numbers(folder, "learning")[-1]
    by_seed = [statistics.mean(row[495:]) for row in group.runs[1].returns.tolist()]
    mean, half = statistics.mean(by_seed), T_FOR_FIVE_SEEDS * statistics.stdev(by_seed) / 5**0.5
    assert (last["run"], last["unit"]) == ("sarsa", "episode")
    found = [float(last[key]) for key in ("time", "mean", "ci95_high", "optimum")]
    assert found == pytest.approx([498, mean, mean + half, -13])
    assert float(last["ci95_low"]) <= mean - half  # A fall from the cliff is a long tail.


def test_early_disasters_do_not_flatten_the_curve(cliff):
    learning = drawn(cliff[0], "learning")
    low, high = learning.figure.axes[0].get_ylim()
    assert min(row[3] for row in learning.rows) < -350 < low < -50
    assert -13 < high < 50  # Above the optimum, with room for the wide bands of five seeds.
    assert "run off the axis" in learning.caption


def test_the_spread_keeps_learning_and_greedy_apart(cliff):
    seeds = [row for row in numbers(cliff[1], "spread") if row["run"] == "qlearning"]
    assert [float(row["greedy_return"]) for row in seeds] == [-13] * 5
    assert all(float(row["final_return"]) < -25 for row in seeds)
    titles = {"While learning (exploring)", "Greedy policy afterwards (exact)"}
    assert titles <= set(words(cliff[1], "spread"))


def test_the_map_shows_the_walk_along_the_cliff(cliff):
    group, folder, *_ = cliff
    cells = {int(row["state"]): row for row in numbers(folder, "values") if row["run"] != "sarsa"}
    assert [cells[state]["path_step"] for state in (36, 24, 35, 0)] == ["0", "1", "12", ""]
    assert float(cells[36]["value"]) == pytest.approx(-(1 - 0.95**13) / 0.05, abs=1e-3)

    axes = drawn(group.runs[0], "values").figure.axes[0]
    assert axes.lines[0].get_xydata().tolist() == [[0, 3], *([x, 2] for x in range(12)), [11, 3]]
    each = axes.collections[-1]
    places, ways = np.round([each.X, each.Y]).T.tolist(), np.sign([each.U, each.V]).T.tolist()
    arrows = dict(zip(map(tuple, places), map(tuple, ways), strict=True))
    assert axes.yaxis_inverted()
    assert (arrows[0, 3], arrows[5, 2], arrows[11, 2]) == ((0, -1), (1, 0), (0, 1))
    assert (5, 3) not in arrows


def test_a_large_map_has_no_arrows_and_no_values_for_unvisited_cells(write):
    write("large.txt", "\n".join(["S" + "." * 59, *["." * 60] * 58, "." * 59 + "G"]))
    run = rlcli.train(env="large.txt", seeds=1, episodes=2, max_steps=50)
    values, visits = drawn(run, "values"), drawn(run, "visits")
    assert not values.figure.axes[0].collections
    assert sum(row[5] for row in visits.rows) == 100
    assert len(list(values.rows)) <= 100


def test_a_cell_that_became_a_wall_is_drawn_as_one():
    run = rlcli.train(env="blocking-maze", algorithm="dyna-q", seeds=1)
    assert run.visits[0, 3 * 9 + 8] > 0  # The gap in the wall, until it moved to the left.
    for name in ("values", "visits"):
        wall = drawn(run, name).figure.axes[0].images[0].get_array()[3].tolist()
        assert wall[8] == wall[4] != wall[0]


def test_a_table_of_zeros_has_the_colour_of_zero():
    run = rlcli.train(env="dyna-maze", seeds=1, episodes=1, max_steps=3)
    assert not run.q_tables.any()
    figure = drawn(run, "values").figure
    low, high = figure.axes[1].get_ylim()  # of the colour bar
    of_zero = colormaps["viridis"]((0 - low) / (high - low))
    assert figure.axes[0].images[0].get_array()[2, 0].data / 255 == pytest.approx(of_zero, abs=0.01)


def test_with_a_horizon_a_cell_counts_all_its_visits():
    run = rlcli.train(env="gridworld", horizon=3, seeds=1, episodes=10)
    assert sum(row[5] for row in drawn(run, "visits").rows) == 30


def test_episodes_and_steps_get_separate_axes(cliff):
    by_steps = rlcli.train(env="cliff", steps=2000, seeds=1)
    figure = next(curves.curve_offers([cliff[0].runs[0], by_steps])).draw().figure
    assert [axes.get_xlabel() for axes in figure.axes] == ["Episode", "Environment step"]


def test_the_optimum_is_drawn_from_the_starts_that_training_used():
    run = rlcli.train(env="gridworld", starts={"train": [0], "eval": [14]}, seeds=1, episodes=5)
    assert {row[-1] for row in drawn(run, "learning").rows} == {-5}


def test_it_says_when_only_some_seeds_are_drawn(report):
    folder = report(rlcli.train(env="inspect", seeds=2001, episodes=3))
    assert "Mean of the first 2,000 of 2,001 seeds, with 95% interval" in words(folder, "learning")
    assert "a seed (the first 2,000)" in words(folder, "spread")


def test_a_run_that_diverged_still_gets_a_report(report):
    folder = report(rlcli.train(env="cliff", steps=5, seeds=2, initial_q=1e308))
    assert "Nothing to draw" in words(folder, "td-error")
    assert "Where a value diverged" in Page(folder).text


def test_names_stay_text(cli, write):
    maths = "$\\frac{a$"
    transitions = {
        ODD: {"=go": {"to": maths}},
        maths: {"=go": {"to": "准备\x01"}},
        "准备\x01": {"=go": {"reward": 1, "end": True}},
    }
    write("<i>.yaml", json.dumps({"start": ODD, "transitions": transitions}))
    run = rlcli.train(env="<i>.yaml", seeds=1, episodes=5)
    outcome = cli("report", run.path, "--out", "paper")
    assert outcome.status == 0
    assert "Glyph" not in outcome.said
    assert {ODD, maths, "准备\\x01"} <= set(words("paper", "states"))
    page = Page("paper")
    assert f"{ODD}: =go" in page.text
    assert "qlearning on <i>.yaml" in page.text
    assert not page.tags & {"b", "i"}
    first = numbers("paper", "states")[0]
    assert (first["state"], first["action"], first["visits"]) == (ODD, "'=go", "5")


def test_predictions_stand_beside_the_exact_values(report, unrendered):
    folder = report(rlcli.train(env="random-walk", algorithm="td", seeds=5))
    assert figures(folder) == {"rms-error", "predictions", "spread", "td-error", "states"}
    rows = numbers(folder, "predictions")
    assert [float(row["exact"]) for row in rows] == pytest.approx(np.arange(1, 6) / 6)
    assert [float(row["learned"]) for row in rows] == pytest.approx(np.arange(1, 6) / 6, abs=0.15)


def test_a_sweep_has_sensitivity_curves_and_only_its_winners_learning(report, unrendered):
    grid = {"alpha": [0.5, 0.1], "gamma": [0.1, 0.9]}
    folder = report(rlcli.sweep(env="inspect", sweep=grid, seeds=2, episodes=300, epsilon=0.5))
    assert {"sensitivity-alpha", "sensitivity-gamma", "grid"} < figures(folder)
    # At γ 0.1, the 3 that comes a step later is worth less than 1 now.
    rows = numbers(folder, "sensitivity-gamma")
    assert {(row["gamma"], row["greedy_return"]) for row in rows} == {
        ("0.1", "1.0"),
        ("0.9", "3.0"),
    }
    (winner,) = {row["run"] for row in numbers(folder, "learning")}
    assert f"Best greedy_return: {winner}. On 2 fresh seeds it scores 3" in Page(folder).text


def test_a_wide_grid_is_cut_through_its_winner():
    grid = {"alpha": [1, 0.01, 0.1], "initial_q": list(range(8))}
    cells = [
        {
            "settings": {"alpha": alpha, "initial_q": start},
            "metrics": {"final_return": {"mean": alpha + start, "ci95": None}},
            "rank": 1 if (alpha, start) == (1, 7) else 2,
            "environment": 0,
        }
        for alpha in grid["alpha"]
        for start in grid["initial_q"]
    ]
    summary = {"select": "final_return", "grid": grid, "cells": cells, "winners": [cells[7]]}
    axes = next(sweeps.sweep_offers(summary, METRICS["final_return"])).draw().figure.axes[0]
    assert axes.lines[0].get_xydata().tolist() == [[0.01, 7.01], [0.1, 7.1], [1, 8]]
    assert axes.get_xscale() == "log"


def test_unlike_environments_do_not_share_axes(report, unrendered):
    folder = report(rlcli.sweep(sweep={"env": ["gridworld", "inspect"]}, seeds=1, episodes=5))
    assert {"env-1-learning", "env-1-values", "env-2-learning", "env-2-states"} < figures(folder)


def test_fits_show_each_methods_table(report, write, unrendered):
    write("log.csv", "state,action,reward,next_state,done\na,x,1,b,1\na,y,4,b,1\na,x,1,b,1\n")
    folder = report(rlcli.fit("log.csv", method=["model", "clone"]))
    assert figures(folder) == {"states-1", "states-2"}
    (model,), (clone,) = numbers(folder, "states-1"), numbers(folder, "states-2")
    assert (model["action"], float(model["value"]), model["visits"]) == ("y", 4, "3")
    assert (clone["action"], float(clone["share"])) == ("x", pytest.approx(2 / 3))


def test_reporting_again_prints_the_summary_and_writes_the_same_files(report):
    folder = report(rlcli.train(env="inspect", seeds=1, episodes=5))
    first = contents(folder)
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['gymnasium', 'matplotlib.pyplot']))"
        "\nfrom rlcli.cli.main import main; main()"
    )
    again = subprocess.run([sys.executable, "-c", script, "report"], capture_output=True, text=True)
    assert again.returncode == 0, again.stderr
    assert "qlearning on inspect" in again.stdout
    assert str(folder / "report.html") in again.stdout
    assert contents(folder) == first


def test_bad_requests_are_refused(refused, write, unrendered):
    assert "no run in runs/" in refused("report")
    run = rlcli.train(env="inspect", seeds=1, episodes=5)
    write("paper/draft.tex", "mine")
    assert "already holds files" in refused("report", "--out", "paper")
    write(run.path / "report", "mine")
    assert "--out" in refused("report")
    write(run.path / "visits.npy", "cut")
    assert "visits.npy is missing or damaged" in refused("report", "--out", "new")


def test_prediction_on_a_live_environment_has_a_report_without_exact_values(
    cli, uncompiled, unrendered
):
    brief = {"episodes": 50, "eval_episodes": 5, "seeds": 2}
    run = rlcli.train(env="Blackjack-v1", algorithm="td", live=True, **brief)
    files = cli("report", run.path, "--json").json["files"]
    assert "spread.png" in {Path(file).name for file in files}
