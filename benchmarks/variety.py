"""Other algorithms, environments and schedules, through the Python API on one core."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
from measuring import HERE, call, show

import rlcli
from rlcli.agents.registry import ALGORITHMS
from rlcli.config.layers import layer, resolve
from rlcli.jobs.preparation import JobBuilder
from rlcli.jobs.transitions import record_steps

TIMED_ELSEWHERE = ("differential-sarsa", "differential-q", "ucbvi", "psrl")
PLANNERS = ("dyna-q", "dyna-q-plus", "prioritized-sweeping")


def rate(**config):
    def train():
        run = rlcli.train(config, workers=1)
        shutil.rmtree(run.path)
        return run.scores["steps"].sum()

    # A live run works in another process, whose CPU time this one cannot see.
    seconds, steps = call(train, clock=time.perf_counter if "live" in config else time.process_time)
    return steps / seconds


def algorithms():
    """On the cliff, as a share of Q-learning's steps a second."""
    base = rate(env="cliff", seeds=3000)
    show("qlearning", f"{base / 1e6:6.1f} M/s")
    for name in [*list(ALGORITHMS)[1:], f"{HERE.parent / 'rlcli/agents/qlearning.py'}:QLearning"]:
        if name in TIMED_ELSEWHERE:
            continue
        steps = rate(env="cliff", algorithm=name, seeds=300)
        updates = (
            f"{steps * _updates_a_step(name) / base:.2f} by updates" if name in PLANNERS else ""
        )
        label = "a plug-in copy of qlearning" if ":" in name else name
        show(label, f"{steps / 1e6:6.1f} M/s", f"{steps / base:.2f}", updates)


def _updates_a_step(algorithm):
    plan = JobBuilder().draft(resolve(layer({"env": "cliff", "algorithm": algorithm})))
    agent, setup = plan.learner()
    shortened = replace(setup, budget=plan.budget._replace(steps=10**6))
    return record_steps(plan.problem, agent, shortened, seed=0)["updates"].mean()


def environments():
    """Q-learning, as a share of its steps a second on the cliff."""
    cliff = {"env": "cliff", "seeds": 3000}
    Path("room.txt").write_text("S.......\n..#..H..\n........\n.H...#..\n........\n...H...G\n")
    fall = {"start": 0.5, "end": 0.05}
    cases = {
        "linear by step": cliff | {"epsilon": {"schedule": "linear", "steps": 5000, **fall}},
        "exponential": cliff | {"epsilon": {"schedule": "exponential", "rate": 0.02, **fall}},
        "geometric α by step": cliff
        | {"alpha": {"schedule": "geometric", "factor": 0.9999, "per": "step", **fall}},
        "α by visits": cliff | {"alpha": {"schedule": "visits", "power": 0.6}},
        "slippery map, ε falling each step": {
            "env": {"name": "room.txt", "slip": 0.2},
            "steps": 100_000,
            "epsilon": {"schedule": "linear", "start": 1, "end": 0.05, "steps": 80_000},
        },
        "taxi": {"env": "taxi"},
        "rainy taxi": {"env": {"name": "taxi", "is_rainy": True}},
        "slippery cliff": {"env": "CliffWalkingSlippery-v1", "seeds": 500},
        "8×8 lake": {"env": "FrozenLake8x8-v1", "seeds": 50},
        "gambler (50 actions)": {"env": "gambler", "episodes": 50_000, "seeds": 50},
        "blackjack (1.3 steps an episode)": {"env": "blackjack", "seeds": 50},
        "inspect (2 steps an episode)": {"env": "inspect", "episodes": 100_000},
        "one seed": cliff | {"seeds": 1, "episodes": 1_000_000},
    }
    base = rate(**cliff)
    for name, config in cases.items():
        steps = rate(**config)
        show(name, f"{steps / 1e6:6.1f} M/s", f"{steps / base:.2f}")


def live():
    """A live run, its process and its sampled scores included, against bare `step` calls."""
    fickle = {"name": "Taxi-v4", "fickle_passenger": True}
    for config in (
        {"env": fickle, "episodes": 40_000},
        {"env": "CartPole-v1", "steps": 600_000, "eval_episodes": 10},
        {"env": "Blackjack-v1", "episodes": 150_000, "eval_episodes": 1000},
    ):
        env = config["env"] if isinstance(config["env"], dict) else {"name": config["env"]}
        bare = max(_bare_rate(**env) for _ in range(3))
        steps = rate(**config, seeds=1, live=True)
        show(env["name"], f"{steps / 1e3:6.0f} k/s", f"{steps / bare:.2f} of its bare step")


def _bare_rate(name, **options):
    env = gymnasium.make(name, **options)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=50_000).tolist()
    began = time.perf_counter()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return len(actions) / (time.perf_counter() - began)
