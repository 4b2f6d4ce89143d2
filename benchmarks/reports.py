"""`rlcli report`, against the least that any program with Matplotlib would take."""

from pathlib import Path

from measuring import python, rlcli, show

ONE_FIGURE = (
    "import matplotlib; matplotlib.use('agg'); import matplotlib.pyplot as plt;"
    "plt.plot(range(100)); plt.savefig('one.png')"
)
TENTHS = ",".join(f"{n / 10}" for n in range(1, 11))
RESULTS = {
    "a comparison of 100 seeds": "compare qlearning sarsa --env cliff",
    "a sweep of 100 cells": "sweep sweep.yaml",
    "a solution of 100,000 states": "solve --env maze.txt --gamma 0.99",
}


def against_one_figure():
    """Whole commands. They are allowed 3× one figure in a fresh process, plus 0.2 s a figure."""
    grid = f"{{alpha: [{TENTHS}], epsilon: [{TENTHS}]}}"
    Path("sweep.yaml").write_text(f"env: cliff\nseeds: 10\nsweep: {grid}\n")
    Path("maze.txt").write_text("\n".join(["S" + "." * 399, *["." * 400] * 248, "." * 399 + "G"]))
    alone = python("-c", ONE_FIGURE).seconds
    show("one Matplotlib figure", f"{alone:.2f} s")
    for number, (name, line) in enumerate(RESULTS.items()):
        rlcli(f"{line} --out result-{number}", repeats=1)
        timing = rlcli(f"report result-{number} --json")
        figures = sum(file.endswith(".png") for file in timing.json["files"])
        allowed = 3 * alone + 0.2 * figures
        share = f"{timing.seconds / allowed:.2f} of the allowance"
        show(name, f"{figures} figures", f"{timing.seconds:.2f} s", share)
