"""Fitting and scoring from large logs, beside reading them with pandas."""

import numpy as np
import pyarrow
import pyarrow.csv
from measuring import python, rlcli, show

LENGTH = 50
LOGS = (  # rows, states, and a prefix that makes the labels text
    (50_000, 1_000, ""),
    (500_000, 10_000, ""),
    (500_000, 100_000, ""),
    (5_000_000, 100_000, ""),
    (5_000_000, 100_000, "state-"),
)


def large_logs():
    """Random walks over a random model with 4 actions and 3 outcomes for each."""
    for rows, n_states, prefix in LOGS:
        write_log_and_policy(rows, n_states, prefix)
        size = f"{rows:,} rows, {n_states:,} states{' as text' if prefix else ''}"
        pandas = python("-c", "import pandas; pandas.read_csv('log.csv')")
        for line in ("fit log.csv", "evaluate policy.csv --log log.csv"):
            timing = rlcli(line)
            show(
                f"{line.split()[0]} {size}",
                f"{timing.seconds:6.2f} s",
                f"{timing.megabytes:5.0f} MB",
                f"{timing.seconds / pandas.seconds:.2f}× pandas.read_csv",
                f"CPU {timing.cpu_seconds:.2f} s, {timing.cpu_seconds / pandas.cpu_seconds:.2f}×",
            )


def write_log_and_policy(rows, n_states, prefix):
    rng, episodes = np.random.default_rng(0), rows // LENGTH
    leads_to, pays = rng.integers(n_states, size=(n_states, 4, 3)), rng.normal(size=(n_states, 4))
    actions = rng.integers(4, size=(LENGTH, episodes))
    states = [rng.integers(n_states, size=episodes)]
    for chosen in actions:
        states.append(leads_to[states[-1], chosen, rng.integers(3, size=episodes)])
    state, after, action = (np.transpose(a).ravel() for a in (states[:-1], states[1:], actions))

    def named(numbers):
        return np.char.add(prefix, numbers.astype(str)) if prefix else numbers

    log = {
        "state": named(state),
        "action": action,
        "reward": pays[state, action].round(2),
        "next_state": named(after),
        "terminated": np.arange(rows) % LENGTH == LENGTH - 1,
    }
    pyarrow.csv.write_csv(pyarrow.table(log), "log.csv")
    policy = {"state": named(np.arange(n_states)), "action": pays.argmax(axis=1)}
    pyarrow.csv.write_csv(pyarrow.table(policy), "policy.csv")
