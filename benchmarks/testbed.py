"""The 10-armed testbed of Figure 2.2, against a NumPy program over arrays of seeds."""

from measuring import rival, rlcli, show

COMPARE = 'compare {"epsilon":0} {"epsilon":0.01} {"epsilon":0.1} --env bandit'


def against_numpy():
    """Whole commands: three values of ε, and 1,000 pulls."""
    for seeds in (2000, 20_000):
        ours = rlcli(f"{COMPARE} --seeds {seeds} --json")
        theirs = rival("numpy_bandits", seeds)
        earned = ours.json["runs"][-1]["metrics"]["train_return"]["mean"], theirs.json["0.1"]
        show(
            f"{seeds:,} seeds",
            f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s",
            f"{ours.seconds / theirs.seconds:.2f}×",
            f"{ours.cpu_seconds / theirs.cpu_seconds:.2f}× the CPU time",
            "at ε 0.1 they earn {:.3f} and {:.3f}".format(*earned),
        )
