"""One-step methods against Q-learning, and UCBVI and PSRL against rlberry's.

rlberry is large, so it gets an environment of its own:

python -m venv rlberry && rlberry/bin/pip install rlberry==0.6.0 numba
RLBERRY_PYTHON=$PWD/rlberry/bin/python python benchmarks/run.py planners
"""

import json
import os
import subprocess

from measuring import HERE, rlcli, show

# States, horizon, episodes, and seeds for rlcli.
RIVERS = ((6, 20, 2000, 500), (30, 100, 300, 300))
ONE_STEP = ("maxmin-q", "speedy-q", "actor-critic")
DIFFERENTIAL = ("differential-sarsa", "differential-q")


def one_step():
    """Whole processes, as a share of Q-learning's steps a CPU second on the same problem."""
    for env, names in (("cliff", ONE_STEP), ("access-control", (*ONE_STEP, *DIFFERENTIAL))):
        line = f"train --env {env} --alpha 0.1 --steps 5000000 --seeds 40 --json --algorithm"
        base = rlcli(f"{line} qlearning", one_core=True, repeats=2).steps_a_second
        for name in names:
            rate = rlcli(f"{line} {name}", one_core=True, repeats=2).steps_a_second
            show(f"{env}: {name}", f"{rate / 1e6:5.1f} M/s", f"{rate / base:.2f}")


def against_rlberry():
    """Steps a CPU second on RiverSwim. rlcli's time is its whole process; rlberry's is its loop."""
    if not (other_python := os.environ.get("RLBERRY_PYTHON")):
        show("skipped: set RLBERRY_PYTHON, as benchmarks/methods.py says")
        return
    for size, horizon, episodes, seeds in RIVERS:
        river = f"--env riverswim --set env.size={size} --set horizon={horizon} --gamma 1"
        for name in ("ucbvi", "psrl"):
            line = f"train {river} --algorithm {name} --episodes {episodes} --seeds {seeds} --json"
            ours = rlcli(line, one_core=True, repeats=2)
            command = [HERE / "rivals/rlberry_planners.py", name, size, horizon, episodes]
            output = subprocess.check_output([other_python, *map(str, command)], text=True)
            theirs = json.loads(output.splitlines()[-1])
            earned = ours.json["metrics"]["train_return"]["mean"]
            show(
                f"{name}, {size} states, horizon {horizon}",
                f"{ours.steps_a_second / 1e6:5.2f} M/s",
                f"{ours.steps_a_second / theirs['rate']:.0f}× rlberry",
                f"returns {earned:.2f} and {theirs['train_return']:.2f}",
            )
