"""The engine's parts, each against a plain definition."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rlcli
from rlcli.agents.parts.priority_queue import PriorityQueue
from rlcli.engine.rates import Timed
from rlcli.engine.streams import Stream
from rlcli.engine.table import QTable
from rlcli.jit import kernel


@kernel
def draw(stream, seed, purpose, out):
    stream.seed(seed, purpose)
    for place in range(len(out)):
        out[place] = stream.uniform()


@kernel
def set_and_choose(q, rng, actions, values, bests, choices):
    for turn in range(len(actions)):
        q.set(0, actions[turn], values[turn])
        bests[turn] = q.best(0)
        for repeat in range(choices.shape[1]):
            choices[turn, repeat] = q.greedy(0, rng)


@kernel
def draw_normals(stream, out):
    stream.seed(0, 0)
    for place in range(len(out)):
        out[place] = stream.normal()


def test_normal_draws_are_normal_in_every_layer_and_in_the_tails():
    draws = np.empty(4_000_000)
    draw_normals(Stream.new(), draws)
    edges = np.r_[-np.inf, -4.2, -3.9, np.linspace(-3.65, 3.65, 300), 3.9, 4.2, np.inf]
    expected = np.diff(stats.norm.cdf(edges)) * len(draws)
    assert stats.chisquare(np.histogram(draws, edges)[0], expected).pvalue > 0.001
    tail = abs(draws[abs(draws) > 3.66])
    assert stats.kstest(tail, stats.truncnorm(3.66, np.inf).cdf).pvalue > 0.001
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 4 / np.sqrt(len(draws))


def test_a_stream_is_splitmix64_as_in_the_first_release():
    def scramble(z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    stride, draws, rng = 0x9E3779B97F4A7C15, np.empty(300), Stream.new()
    for seed in (7, 8):  # What the first seed leaves unused must not reach the second.
        draw(rng, seed, 1, draws)
        start = scramble(scramble(seed + stride) + 1)
        bits = [scramble((start + n * stride) % 2**64) >> 11 for n in range(1, 301)]
        assert (draws * 2**53).tolist() == bits


def test_streams_are_uniform_and_unrelated_to_their_neighbours():
    draws = np.empty((20, 3, 5000))
    for seed, purpose in np.ndindex(20, 3):
        draw(Stream.new(), seed, purpose, draws[seed, purpose])
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    assert len(np.unique(draws)) == draws.size
    assert np.abs(np.corrcoef(draws.reshape(60, -1)) - np.eye(60)).max() < 5 / np.sqrt(5000)


@given(st.lists(st.tuples(st.sampled_from([1, 2, 4]), st.integers(-2, 2)), min_size=1, max_size=25))
def test_a_table_always_knows_its_best_legal_actions(changes):
    row = np.array([-np.inf, 0, 0, -np.inf, 0])
    q = QTable.new(0, np.isfinite(row)[None], Timed.new(1, 1))
    actions, values = (np.array(column) for column in zip(*changes, strict=True))
    bests, choices = np.empty(len(changes)), np.empty((len(changes), 60), int)
    set_and_choose(q, Stream.new(), actions, values * 1.0, bests, choices)
    for (action, value), best, chosen in zip(changes, bests, choices, strict=True):
        row[action] = value
        assert best == row.max()
        assert set(chosen) == set(np.flatnonzero(row == row.max()))


@given(st.lists(st.none() | st.tuples(st.integers(0, 7), st.floats(0, 1)), max_size=60))
def test_the_priority_queue_gives_the_highest_first(moves):
    queue, waiting = PriorityQueue.new(8), {}
    for move in moves:
        if move:
            queue.push(*move)
            waiting[move[0]] = max(move[1], waiting.get(move[0], 0))
        elif waiting:
            assert max(waiting.values()) == waiting.pop(queue.pop())


@given(st.lists(st.integers(1, 20), min_size=2, max_size=9))
def test_outcomes_come_up_as_often_as_their_probabilities(write, weights):
    chances = np.array(weights) / sum(weights)
    outcomes = ", ".join(f"{{p: {p}, reward: {n}, end: true}}" for n, p in enumerate(chances))
    model = write("dice.yaml", f"transitions: {{a: {{roll: [{outcomes}]}}}}")
    counts = Counter(rlcli.train(env=model, episodes=20_000, seeds=1).returns[0])
    observed = [counts[n] for n in range(len(weights))]
    assert stats.chisquare(observed, 20_000 * chances).pvalue > 1e-4


def test_a_step_budget_that_outgrows_its_first_buffer_gives_the_same_results(monkeypatch):
    roomy = rlcli.train(env="inspect", steps=500, seeds=5)
    monkeypatch.setattr("rlcli.engine.records._FIRST_ROOM", 10)
    assert np.array_equal(rlcli.train(roomy.path).returns, roomy.returns, equal_nan=True)


def test_the_cache_notices_an_edit_to_one_of_rlclis_own_methods():
    shutil.copytree(Path(rlcli.__file__).parent, "rlcli")
    script = (
        "from rlcli.jit import kernel; from rlcli.engine.streams import Stream\n"
        "@kernel\ndef first(stream):\n    stream.seed(0, 0)\n    return stream.below(1000)\n"
        "print(first(Stream.new()))"
    )

    def run():
        environment = os.environ | {"RLCLI_CACHE_DIR": "cache", "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-c", script]
        return int(subprocess.check_output(command, env=environment))

    value = run()
    assert list(Path("cache").glob("*/*"))
    source = Path("rlcli/engine/streams.py")
    source.write_text(source.read_text("utf-8").replace("* count)", "* count) + 5"), "utf-8")
    assert run() == value + 5


@pytest.mark.parametrize("env", ["frozenlake", "max-bias"])
def test_plain_python_gives_the_same_tables(process, env):
    arguments = "train", "--env", env, "--episodes", 30, "--seeds", 2, "--json"
    plain = rlcli.load_run(process(*arguments, NUMBA_DISABLE_JIT="1").json["path"])
    assert rlcli.train(plain.path).q_tables.tobytes() == plain.q_tables.tobytes()
