"""Compiled worlds against their rivals."""

from measuring import rival, rlcli, show

SEEDS, STEPS = 1000, 50_000
CART_POLE = (
    f"train --env CartPole-v1 --alpha 0.1 --epsilon 0.1 --steps {STEPS} --seeds {SEEDS} "
    "--set bounds=[null,[-1.5,1.5],[-0.21,0.21],[-2,2]]"
)
MOUNTAIN_CAR = (
    "train --env MountainCar-v0 --algorithm sarsa --set tilings=8 --set bins=8 --alpha 0.5 "
    f"--gamma 1 --epsilon 0 --episodes 500 --max-steps 100000 --seeds {SEEDS}"
)


def against_rivals():
    """Steps a second on one core. rlcli's time is its whole process; the rivals' is their loop."""
    for name, line, other, arguments in (
        ("CartPole", CART_POLE, "gymnax_cart_pole", (SEEDS, STEPS // 5)),
        ("mountain car", MOUNTAIN_CAR, "numpy_tiles", (1,)),
    ):
        ours = rlcli(f"{line} --json", one_core=True)
        means = {key: ours.json["metrics"][key]["mean"] for key in ("steps", "episodes")}
        length = f"{means['steps'] / means['episodes']:.0f} steps an episode"
        show(f"{name}: rlcli", f"{ours.steps_a_second / 1e6:7.3f} M/s", length)
        runs = [rival(other, *arguments, one_core=True, repeats=1).json for _ in range(3)]
        rate, length = max(run["rate"] for run in runs), f"{runs[0]['length']:.0f} steps an episode"
        ratio = f"rlcli is {ours.steps_a_second / rate:,.1f}×"
        show(f"{name}: {other}", f"{rate / 1e6:7.3f} M/s", length, ratio)
