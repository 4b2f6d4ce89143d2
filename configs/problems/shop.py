"""An inventory problem stated as functions. Use it with `--env shop.py:inventory`."""

from math import comb
from typing import NamedTuple

import rlcli


class Shop(NamedTuple):
    stock: int
    on_order: int  # It arrives tomorrow morning.


def inventory(capacity=8, customers=4, price=5.0, unit_cost=2.0, order_cost=3.0, holding=0.2):
    """Each day every customer buys one item with a chance of a half, if there is one."""

    def orders(shop):
        return range(capacity - shop.stock - shop.on_order + 1)

    def transitions(shop, order):
        shelf = shop.stock + shop.on_order
        bill = order_cost + unit_cost * order if order else 0
        for demand in range(customers + 1):
            sold = min(shelf, demand)
            profit = price * sold - holding * (shelf - sold) - bill
            yield comb(customers, demand) / 2**customers, Shop(shelf - sold, order), profit

    return rlcli.model(start=Shop(0, 0), actions=orders, transitions=transitions)
