"""Marsaglia and Tsang's ziggurat (2000): layers of equal area that cover half a normal curve."""

import math

import numpy as np

LAYERS = 256
TAIL = 3.6541528853610088  # where the lowest layer's tail begins, if the top one is to end at 0


def _widths() -> list[float]:
    """From the bottom up. The lowest layer is as wide as a rectangle with its tail's area too."""
    height = math.exp(-(TAIL**2) / 2)
    area = TAIL * height + math.sqrt(math.pi / 2) * math.erfc(TAIL / math.sqrt(2))
    widths = [area / height, TAIL]
    while len(widths) < LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return [*widths, 0.0]


WIDTHS = np.array(_widths())
HEIGHTS = np.exp(-(WIDTHS**2) / 2)  # of each layer's floor
