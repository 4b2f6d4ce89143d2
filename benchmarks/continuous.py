"""Compiled worlds against their rivals."""

from measuring import rival, rlcli, show

CART_POLE = (
    "train --env CartPole-v1 --alpha 0.1 --epsilon 0.1 "
    "--set bounds=[null,[-1.5,1.5],[-0.21,0.21],[-2,2]]"
)
MOUNTAIN_CAR = (
    "train --env MountainCar-v0 --algorithm sarsa --set tilings=8 --set bins=8 --alpha 0.5 "
    "--gamma 1 --epsilon 0 --episodes 500 --max-steps 100000"
)


def against_rivals():
    """Steps a second on one core. rlcli's time is always its whole process."""
    seeds, steps = 1000, 20_000
    gymnax = rival("gymnax_cart_pole", seeds, steps, one_core=True)
    loop, whole = gymnax.json["rate"], seeds * steps / gymnax.cpu_seconds
    show("gymnax", _millions(whole), f"its loop alone {_millions(loop)}")
    same = rlcli(f"{CART_POLE} --seeds {seeds} --steps {steps} --json", one_core=True)
    long = rlcli(f"{CART_POLE} --seeds 100 --steps 1000000 --json", one_core=True)
    for name, rate in (("the same work", same.steps_a_second), ("a long run", long.steps_a_second)):
        against_whole = f"{rate / whole:.1f}× its process" if name == "the same work" else ""
        show(name, _millions(rate), f"{rate / loop:.1f}× its loop", against_whole)

    loop = rival("numpy_tiles", 1, one_core=True).json["rate"]
    show("mountain car in NumPy, its loop alone", _millions(loop))
    for size in ("--seeds 100", "--seeds 1000"):
        rate = rlcli(f"{MOUNTAIN_CAR} {size} --json", one_core=True).steps_a_second
        show(size, _millions(rate), f"{rate / loop:.0f}× NumPy")


def _millions(rate):
    return f"{rate / 1e6:7.3f} M/s"
