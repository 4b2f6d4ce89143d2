"""Results as a notebook shows them, and the tutorial notebook in a real kernel."""

import ast
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

import rlcli

TUTORIAL = json.loads((Path(__file__).parents[1] / "docs" / "tutorial.ipynb").read_text("utf-8"))
CELLS = [cell for cell in TUTORIAL["cells"] if cell["cell_type"] == "code"]
ODD = "<b>=1+1"


class Shown(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.text, self.tags = "", set()
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data + " "

    @property
    def figures(self):
        return re.search(r"\.plot\(NAME\): (.*)\.", self.text)[1].split(", ")


class Kernel:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def run(self, code, on_output=lambda output: None):
        """The cell's outputs, each as its message's content."""
        outputs = []

        def keep(message):
            if message["msg_type"] not in ("status", "execute_input"):
                outputs.append(message["content"])
                on_output(outputs[-1])

        self.client.execute_interactive(code, output_hook=keep, timeout=300, stop_on_error=False)
        return outputs

    def result(self, code):
        """The forms of the cell's last value, by their MIME types."""
        outputs = self.run(code)
        assert not [each for each in outputs if "traceback" in each or "text" in each]
        return outputs[-1]["data"]

    def value(self, code):
        return ast.literal_eval(self.result(code)["text/plain"])


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    manager, client = start_new_kernel(startup_timeout=120, cwd=tmp_path_factory.mktemp("notebook"))
    yield Kernel(manager, client)
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture(scope="module")
def tutorial(kernel):
    sources = ["".join(cell["source"]) for cell in CELLS]
    return {source: kernel.result(source) for source in sources}


def test_the_tutorial_is_shipped_without_outputs_and_every_cell_shows_something(tutorial):
    assert not any(cell["outputs"] or cell["execution_count"] for cell in CELLS)
    for source, forms in tutorial.items():
        if "report(" in source:
            assert "report.html" in forms["text/plain"]
        else:
            assert ("image/png" if ".plot(" in source else "text/html") in forms, source
    assert "Value of the start: 0.4906" in next(iter(tutorial.values()))["text/html"]


def test_an_agent_in_a_cell_is_used_as_it_was_last_edited(kernel, tutorial):
    (cell,) = (source for source in tutorial if "class Cautious" in source)
    assert kernel.value("float(mine.q_tables.min())") < -50
    kernel.result(cell.replace("step.reward + self.gamma * future", "7.0"))
    assert kernel.value("float(mine.q_tables.min()), float(mine.q_tables.max())") == (0, 7)


def test_an_interrupt_keeps_the_finished_seeds_and_says_how_to_go_on(kernel, tutorial):
    sent = []

    def interrupt_once_some_are_done(output):
        done = re.match(r"(\d+) of 500 seeds", output.get("data", {}).get("text/plain", ""))
        if done and int(done[1]) > 4 and not sent:
            assert "<progress" in output["data"]["text/html"]
            sent.append(kernel.manager.interrupt_kernel())

    long = "rlcli.train(env='cliff', seeds=500, episodes=10_000, epsilon=1, workers=1, out='long')"
    *_, bar, error = kernel.run(long, interrupt_once_some_are_done)
    assert bar["data"]["text/html"] == ""
    assert error["ename"] == "KeyboardInterrupt"
    assert "rlcli.resume('long')" in "".join(error["traceback"])
    kept = kernel.result("kept = rlcli.load_run('long', unfinished=True); kept")
    assert "of 500 seeds" in kept["text/plain"]
    assert 4 <= kernel.value("len(kept.to_frame())") < 500


def test_bad_input_gets_one_line_and_advice_is_python(kernel, tutorial):
    (error,) = kernel.run("rlcli.train(env='clif')")
    assert error["traceback"] == ["InputError: unknown environment 'clif'. Did you mean 'cliff'?"]
    assert "}, episodes=5000</code>" in kernel.result("both")["text/html"]


def odd_results(write):
    moves = {ODD: {"=go": {"to": "$x$"}}, "$x$": {"=go": {"reward": 3, "end": True}}}
    write("odd.yaml", json.dumps({"start": ODD, "transitions": moves}))
    write("log.csv", f"state,action,reward,next_state,done\n{ODD},=go,3,end,1\n")
    few = {"env": "odd.yaml", "gamma": 1, "alpha": 1, "seeds": 2, "episodes": 3}
    return {
        "solution": lambda: rlcli.solve(env="odd.yaml", gamma=1),
        "saved solution": lambda: rlcli.train(env="odd.yaml", gamma=1, algorithm="value-iteration"),
        "run": lambda: rlcli.train(**few),
        "comparison": lambda: rlcli.compare("qlearning", "sarsa", **few),
        "sweep": lambda: rlcli.sweep(sweep={"epsilon": [0.1, 0.2, 0.3]}, **few),
        "evaluation": lambda: rlcli.evaluate(rlcli.train(**few)),
        "trace": lambda: rlcli.trace(updates=4, **few),
        "fit": lambda: rlcli.fit("log.csv"),
        "fits": lambda: rlcli.fit("log.csv", method=["model", "pessimistic"], penalty=0),
    }


@pytest.mark.parametrize(
    ("kind", "said", "column", "numbers", "names_states"),
    [
        ("solution", "2 states, value of the start 3", "value", [3, 3], True),
        ("saved solution", "greedy_return 3", "value", [3, 3], True),
        ("run", "qlearning on odd.yaml, 2 seeds, greedy_return 3", "seed", [0, 1], True),
        ("comparison", "qlearning vs sarsa on odd.yaml", "greedy_return", [3] * 4, True),
        ("sweep", "3 runs", "epsilon", [0.1, 0.1, 0.2, 0.2, 0.3, 0.3], False),
        ("evaluation", "greedy_return 3", "greedy_return", [3, 3], False),
        ("trace", "4 updates", "new", [0, 3, 3, 3], True),
        ("fit", "log.csv", "q =go", [3], True),
        ("fits", "2 runs", "value", [3, 3], True),
    ],
)
def test_every_result_shows_itself(kind, said, column, numbers, names_states, write):
    result = odd_results(write)[kind]()
    assert said in repr(result)
    assert result.to_frame()[column].tolist() == pytest.approx(numbers)
    shown = Shown(result)
    assert "table" in shown.tags
    assert "b" not in shown.tags
    assert ODD in shown.text or not names_states
    assert result.plot(shown.figures[0]).axes
    with pytest.raises(rlcli.InputError, match=f"Choose from: {', '.join(shown.figures)}"):
        result.plot("nothing")


def test_a_frame_holds_names_as_they_are(write):
    solution = odd_results(write)["solution"]()
    for frame in (solution.to_frame(), solution.to_frame("states")):
        assert frame[["state", "action"]].to_numpy().tolist() == [[ODD, "=go"], ["$x$", "=go"]]


def test_a_swept_key_does_not_hide_the_metric_of_its_name():
    frame = rlcli.sweep(env="inspect", sweep={"steps": [4, 6]}, seeds=1).to_frame()
    assert frame["steps (setting)"].tolist() == frame["steps"].tolist() == [4, 6]


def test_report_takes_a_result_or_its_folder_and_overwrites_nothing():
    solution = rlcli.solve(env="inspect", gamma=1)
    page = rlcli.report(solution, out="paper", figures="q")
    assert "Value of the start: 3" in page.read_text("utf-8")
    assert Path("paper/q.png").exists()
    for result, out, cause in [
        (solution, "paper", "already holds files"),
        ([solution], "new", "one result or its folder"),
        ("nowhere", "new", "nowhere"),
    ]:
        with pytest.raises(rlcli.InputError, match=cause):
            rlcli.report(result, out=out)


def test_pandas_and_ipython_are_optional():
    script = (
        "import sys; sys.modules.update(pandas=None, IPython=None); import rlcli"
        "\nsolution = rlcli.solve(env='inspect'); solution._repr_html_(); solution.to_frame()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.endswith("to_frame needs pandas. Install it: pip install pandas\n")
