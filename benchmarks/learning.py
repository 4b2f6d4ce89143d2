"""Q-learning against its rivals, and the time of whole commands."""

import shutil
import statistics

from measuring import python, rival, rlcli, show
from rivals.workload import EPSILON, MAX_STEPS, WORKLOADS

COMPARE = "compare qlearning sarsa --env cliff"
# Seeds for rlcli, JAX and the loop: enough for each to reach its best rate.
SEEDS = {"cliff": (40_000, 1000, 10), "taxi": (3000, 100, 1)}


def training(name):
    """The command that does the rivals' work."""
    work = WORKLOADS[name]
    settings = f"--alpha {work.alpha} --gamma {work.gamma} --episodes {work.episodes}"
    line = f"train --env {work.env} {settings} --epsilon {EPSILON} --max-steps {MAX_STEPS}"
    return f"{line} --seeds {SEEDS[name][0]} --json"


def against_rivals():
    """Steps a second of CPU time. rlcli's is its whole process; the rivals' is their loop."""
    for name in WORKLOADS:
        _, for_jax, for_loop = SEEDS[name]
        timing = rlcli(training(name), one_core=True)
        final = timing.json["metrics"]["final_return"]["mean"]
        show(f"{name}: rlcli", f"{timing.steps_a_second / 1e6:7.2f} M/s", f"return {final:.1f}")
        for other, arguments in (("jax_vmap", (for_jax, "warm")), ("gymnasium_loop", (for_loop,))):
            runs = [rival(other, name, *arguments, one_core=True, repeats=1).json for _ in range(3)]
            rate, ratio = max(run["rate"] for run in runs), timing.steps_a_second
            figures = f"return {runs[0]['final_return']:.1f}", f"rlcli is {ratio / rate:,.2f}×"
            show(f"{name}: {other}", f"{rate / 1e6:7.2f} M/s", *figures)


def whole_commands():
    """From start to exit, with 100 seeds and all cores."""
    cold = {"before": lambda: shutil.rmtree("cold", True), "RLCLI_CACHE_DIR": "cold"}
    once = {"repeats": 1}
    rlcli(COMPARE, **once)
    for what, name, rounds, options in (
        ("warm", "numpy_lockstep", 9, {}),
        ("first time ever", "jax_vmap", 3, cold),
    ):
        pairs = [
            (
                rlcli(COMPARE, **once, **options).seconds,
                rival(name, "cliff", 100, **once).seconds,
            )
            for _ in range(rounds)
        ]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        show(f"compare, {what}", f"{ours:.2f} s", f"{ours / theirs:.2f}× one run of {name}")
    imports = python("-c", "import numpy, typer, rich.table", repeats=9).seconds
    for line in ("--help", "show-path", "list runs"):
        seconds = rlcli(line, repeats=9).seconds
        show(line, f"{seconds:.2f} s", f"{seconds / imports:.2f}× importing NumPy, Typer and Rich")


def sweep():
    """What a sweep's bookkeeping adds."""
    alphas, gammas = (
        ",".join(str(n / 100) for n in each) for each in (range(25, 75, 5), range(90, 100))
    )
    grid = f"--set sweep.alpha=[{alphas}] --set sweep.gamma=[{gammas}]"
    swept = rlcli(f"sweep --env cliff {grid}", repeats=5).seconds
    single = rlcli("train --env cliff --seeds 10000", repeats=5).seconds
    show("100 cells of 100 seeds", f"{swept:.2f} s", f"{swept / single:.2f}× one run of 10,000")
