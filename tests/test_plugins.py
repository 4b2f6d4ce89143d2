"""A user's own algorithm, written as a newcomer would write it."""

import linecache
import shutil
from pathlib import Path

import numpy as np
import pytest

import rlcli
from rlcli.agents.registry import find_algorithm
from rlcli.agents.sarsa import Sarsa
from rlcli.plugins.objects import reference_to

AGENT = """\
from typing import NamedTuple
import numpy as np
from rlcli.agents import QTable, algorithm
# top

@algorithm()
class QLearning(NamedTuple):
    q: QTable
    gamma: float

    @classmethod
    def build(cls, setup):
        return cls(setup.q, setup.gamma)

    def learn(self, step):
        future = 0.0 if step.terminated else self.q.best(step.next_state)
        self.q.update(step.state, step.action, step.reward + self.gamma * future)
        # line 18
"""
MINE = "./mine.py:QLearning"
COMMAND = ("train", "--env", "cliff", "--algorithm", MINE, "--seeds", 2, "--episodes", 20)
LINES = {
    "subtracts": "self.q.set(step.state, step.action, abs(step.next_state - step.state))",
    # It also makes an array as it learns.
    "counts": "self.steps[:] += np.ones(1); self.q.set(0, 0, self.steps[0] + self.rng.uniform())",
    "names arguments": "self.q.set(value=self.twice(), state=0, action=0)",
    "reads past the end": "peek(self.q)",
    "updates past the end": "self.q.update(99, 0, 1.0)",
    "acts past the end": "self.explorer.act(99)",
    "divides by gamma": "self.q.set(0, 0, 1 / self.gamma)",
    "writes a cell": "self.q.cells[step.state, step.action] += 9",
    "sets an illegal action": "self.q.set(0, 2, 5.0)",
}


def tables(algorithm=MINE, env="cliff", **settings):
    return rlcli.train(
        env=env, algorithm=algorithm, **{"episodes": 20, "seeds": 2} | settings
    ).q_tables


def test_a_copy_of_a_built_in_matches_it_until_it_is_edited(write):
    built_in = tables("qlearning")
    write("mine.py", AGENT)
    assert np.array_equal(tables(), built_in)
    write("mine.py", AGENT.replace("self.gamma * future", "0"))
    assert np.array_equal(tables(), tables("qlearning", gamma=0))
    assert np.array_equal(tables("qlearning"), built_in)


def test_edits_to_a_neighbour_and_to_its_data_reach_the_next_run(write):
    write("mine.py", AGENT.replace("# top", "import rules").replace("step.reward", "rules.pay()"))
    rules = "from pathlib import Path\nPAY = float(Path('pay.txt').read_text())\n"
    for factor, pay in ((1, 3), (2, 3), (2, 4)):
        write("rules.py", f"{rules}def pay():\n    return {factor} * PAY\n")
        write("pay.txt", str(pay))
        assert tables(gamma=0, alpha=1).max() == factor * pay


def test_a_global_that_holds_another_numpy_function_is_compiled_anew(write, monkeypatch):
    top = "import os\nPICK = getattr(np, os.environ['PICK'])\nPAYS = np.array([1.0, 3.0])"
    write("mine.py", AGENT.replace("# top", top).replace("step.reward", "PICK(PAYS)"))
    for name, value in (("max", 3), ("mean", 2)):
        monkeypatch.setenv("PICK", name)
        assert tables(gamma=0, alpha=1).max() == value


def test_two_plug_ins_each_import_their_own_params(write):
    for folder, pay in (("one", 1), ("two", 2)):
        source = AGENT.replace("# top", "import params").replace("setup.gamma", "params.PAY")
        write(f"{folder}/mine.py", source)
        write(f"{folder}/params.py", f"PAY = 1 / {pay}")
    both = rlcli.compare(
        "one/mine.py:QLearning", "two/mine.py:QLearning", env="cliff", episodes=20, seeds=2
    )
    for run, gamma in zip(both.runs, (1, 0.5), strict=True):
        assert np.array_equal(run.q_tables, tables("qlearning", gamma=gamma))


def trying(line):
    """The plug-in that runs one of the LINES after each update. It holds them all, and an option
    chooses among them, so that it compiles once."""
    branches = [f"if self.line == {number}: {each}" for number, each in enumerate(LINES.values())]
    fields = "gamma: float; line: int; explorer: tuple; steps: np.ndarray; rng: tuple"
    Path("mine.py").write_text(
        AGENT.replace("# top", "def peek(q): return q.cells[99, 0]")
        .replace("gamma: float", fields)
        .replace("cls, setup", "cls, setup, line: int = 0")
        .replace("setup.gamma)", "setup.gamma, line, setup.explorer, np.zeros(1), setup.rng)")
        .replace("# line 18", "\n        ".join(branches))
        + "    def twice(self, number=3.0): return 2 * number"
    )
    return {"name": MINE, "line": list(LINES).index(line)}


def test_states_are_plain_integers_that_can_be_subtracted():
    assert tables(trying("subtracts"), env="gridworld").max() == 4


def test_methods_take_keywords_and_defaults():
    assert tables(trying("names arguments"))[0, 0, 0] == 6


def run_cell(source, names):
    """As IPython does: under a made-up file name, whose text only `linecache` knows."""
    file = f"<cell-{hash(source)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), names)
    return names.get("QLearning")


def test_a_class_from_a_cell_works_after_an_edit_and_its_run_does_without_it(process):
    notebook = {"__name__": "__main__"}
    first = run_cell(AGENT, notebook)
    assert np.array_equal(tables(first), tables("qlearning"))
    run_cell("SHARE = 0.0\ndef discounted(value):\n    return SHARE * value", notebook)
    edited = run_cell(AGENT.replace("self.gamma * future", "discounted(future)"), notebook)
    run = rlcli.train(env="cliff", algorithm=edited, episodes=20, seeds=2)
    assert np.array_equal(run.q_tables, tables("qlearning", gamma=0))
    assert np.array_equal(tables(first), tables("qlearning"))

    assert process("train", run.path / "config.yaml", "--out", "again").status == 0
    assert np.array_equal(rlcli.load_run("again").q_tables, run.q_tables)
    with pytest.raises(rlcli.InputError, match="your cell, line 17: the name 'gamma' is not"):
        tables(run_cell(AGENT.replace("self.gamma *", "gamma *"), notebook))


def test_a_class_without_source_works_and_its_run_says_that_it_cannot_be_repeated(cli, refused):
    prompt = {"__name__": "__main__"}
    exec(AGENT, prompt)
    run = rlcli.train(env="cliff", algorithm=prompt["QLearning"], episodes=20, seeds=2)
    assert np.array_equal(run.q_tables, tables("qlearning"))
    copy = shutil.copytree(run.path, "copy")
    assert cli("show-path", copy).status == 0
    assert "QLearning was passed in Python" in refused("train", f"{copy}/config.yaml")


def test_a_class_keeps_the_module_that_it_imports_unless_that_was_edited_since(write, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    write("shares.py", "SHARE = 0.5")
    source = AGENT.replace("# top", "import shares").replace("self.gamma *", "shares.SHARE *")
    agent = run_cell(source, {"__name__": "__main__"})

    def kept():
        return dict(find_algorithm(reference_to(agent)).code.sources)

    assert kept()["shares.py"] == b"SHARE = 0.5"
    assert b"RuntimeError" not in kept()["QLearning.py"]
    write("shares.py", "SHARE = 0.25")
    assert b"RuntimeError" in kept()["QLearning.py"]


def test_classes_can_be_compared_and_a_built_in_one_stands_for_its_name():
    mine = run_cell(AGENT, {"__name__": "__main__"})
    both = rlcli.compare(mine, {"name": Sarsa}, env="cliff", episodes=1, seeds=1)
    assert [run.algorithm for run in both.runs] == ["QLearning", "sarsa"]


def test_the_sample_has_an_option_that_is_checked(configs, refused):
    sample = f"{configs / 'mine.py'}:MyAgent"
    assert np.array_equal(tables({"name": sample, "caution": 0}), tables("qlearning"))
    cautious = rlcli.train(env="cliff", algorithm=sample, seeds=10)
    assert cautious.scores["final_return"].mean() > -30  # Q-learning earns -50.
    command = ("train", "--env", "cliff", "--algorithm", sample, "--set")
    assert "Did you mean 'caution'?" in refused(*command, "algorithm.cation=1")
    assert "caution: should be a number" in refused(*command, "algorithm.caution=high")


def test_own_arrays_and_randomness_start_afresh_for_each_seed():
    counts = trying("counts")
    run = rlcli.train(env="cliff", algorithm=counts, episodes=5, seeds=3, workers=1)
    assert run.q_tables[:, 0, 0].astype(int).tolist() == run.scores["steps"].tolist()
    assert np.array_equal(tables(counts, episodes=5, seeds=[2])[0], run.q_tables[2])


def test_an_own_act_replaces_the_explorer_but_must_keep_to_legal_actions(write):
    write("mine.py", AGENT + "    def act(self, state):\n        return 1\n")
    run = rlcli.train(env="cliff", algorithm=MINE, episodes=3, max_steps=5, seeds=1)
    assert run.returns.tolist() == [[-500] * 3]  # Right, off the cliff, each time.
    with pytest.raises(rlcli.RunFailed, match="not legal"):
        tables(env="inspect", epsilon=0.1)


def test_a_plug_in_learns_on_a_live_environment(write, in_process):
    write("mine.py", AGENT)
    settings = {"env": "CliffWalking-v1", "live": True, "seeds": 1, "eval_episodes": 1}
    assert np.array_equal(tables(**settings), tables("qlearning", **settings))


def test_a_plug_in_can_be_traced(write):
    write("mine.py", AGENT)
    assert rlcli.trace(env="gridworld", algorithm=MINE).updates[0]["new"] == -0.1


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("(NamedTuple)", "", "must be a class that derives from NamedTuple"),
        ("@classmethod", "", "needs a @classmethod build(cls, setup)"),
        ("cls, setup", "cls, setup, beta", "needs a default"),
        ("cls, setup", "cls, setup: 'Setup'", "name 'Setup' is not defined"),
        ("self, step", "self, s, a, r", "needs a method learn(self, step)"),
        ("return cls", "cls", "must end with `return cls(...)`"),
        ("setup.gamma", "setup.discount", "mine.py, line 13: AttributeError"),
        ("setup.gamma", "{}", "the field gamma holds a dict"),
        ("setup.gamma", "np.random.default_rng(0)", "the field gamma holds a Generator"),
        ("setup.q", "setup.new_table()", "does not keep setup.q in a field"),
        ("self.gamma *", "gamma *", "line 17: the name 'gamma' is not defined"),
        ("# line 18", "if", "mine.py, line 18: invalid syntax"),
        ("# line 18", "self.gamma = 0.5", "line 18: a field cannot be assigned to"),
        ("# line 18", "self.gamma *= 0.5", "line 18: a field cannot be assigned to"),
        ("self.q.update(", "print(", "has no method `policy` and never writes to setup.q"),
        (
            "return cls(",
            "setup.q.set(0, 0, setup.rng.uniform()); return cls(",
            "line 13: build runs once for all seeds",
        ),
        (
            "# line 18",
            "np.random.rand()",
            "line 18: np.random.rand does not follow the run's seeds",
        ),
        ("setup.gamma", "np.random.default_rng().random()", "default_rng does not follow"),
        ("# line 18", "RNG.random()\nRNG = np.random.default_rng(0)", "RNG.random does not follow"),
        ("# line 18", "step.next_action", "needs @algorithm(chooses_first=True)"),
        (
            "step.terminated",
            "step.done",
            "line 16: Numba cannot compile this: a step has no 'done'",
        ),
        ("# line 18", "self.q[0, 0] += 1", "line 18: Numba cannot compile this: a QTable takes no"),
        ("# line 18", "self.q.update(0, 1.0)", "missing a required argument: 'target'"),
        ("# line 18", "np.clip(step.reward, -1, 1)", "use min(max(x, low), high)"),
        ("# line 18", "open('x')", "set NUMBA_DISABLE_JIT=1"),
        ("    # line 18", "def act(self, state): return 0.5", "as a whole number"),
    ],
)
def test_a_mistake_gets_its_place_and_its_fix(write, refused, right, wrong, words):
    write("mine.py", AGENT.replace(right, wrong))
    assert words in refused(*COMMAND)


def test_what_a_helper_cannot_compile_is_named_in_place_of_the_helper(write, refused):
    helper = "from shutil import which\ndef find():\n    return which('x')"
    write("mine.py", AGENT.replace("# top", helper).replace("# line 18", "find()"))
    assert "line 6: Numba cannot compile this: it cannot use which" in refused(*COMMAND)


def test_an_index_out_of_range_is_an_error_and_has_a_line_when_uncompiled(cli, process):
    command = *COMMAND, "--set", f"algorithm.line={trying('reads past the end')['line']}"
    compiled = cli(*command)
    assert compiled.status == 1
    assert "out of bounds" in compiled.said
    assert "mine.py, line 4: IndexError" in process(*command, NUMBA_DISABLE_JIT="1").said


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("updates past the end", "out of bounds"),
        ("acts past the end", "out of bounds"),
        ("divides by gamma", "ZeroDivisionError"),
        ("writes a cell", "wrote to q.cells"),
        ("sets an illegal action", "gave a value to an illegal action"),
    ],
)
def test_a_mistake_that_shows_only_in_running_stops_the_run(line, words):
    with pytest.raises(rlcli.RunFailed, match=words):
        tables(trying(line), env="inspect", gamma=0)


def test_a_plug_in_that_fails_at_once_leaves_no_folder_to_resume(cli):
    command = *COMMAND, "--set", f"algorithm.line={trying('reads past the end')['line']}"
    Path("empty").mkdir()
    for out in ("new", "empty"):
        outcome = cli(*command, "--out", out)
        assert outcome.status == 1
        assert "IndexError" in outcome.said
        assert "--resume" not in outcome.said
    assert not Path("new").exists()
    assert list(Path("empty").iterdir()) == []


def test_a_plug_in_in_a_checkout_does_not_take_rlcli_for_a_file_of_its_own(write):
    write("mine.py", AGENT)
    write("rlcli/__init__.py", "")
    assert [name for name, _ in find_algorithm(MINE).code.sources] == ["mine.py"]
