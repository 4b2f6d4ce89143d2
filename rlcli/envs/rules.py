"""The rules of history, horizon and shaping, for one live step or for all a model's outcomes."""

from typing import Any, NamedTuple

from rlcli.mdp.model import Floats


class History(NamedTuple):
    """The latest observations are the digits of one number, in which 0 is before the start."""

    rows: int
    length: int

    def after(self, past: int, row: int) -> Any:
        return (past * (self.rows + 1) + row + 1) % (self.rows + 1) ** (self.length - 1)


def tick(time: Any, horizon: int) -> tuple[Any, Any]:
    """The time after a step, and whether that step was the last."""
    return (time + 1) % horizon, time == horizon - 1


class Shaping(NamedTuple):
    bonus: Floats  # [state, action]
    potential: Floats
    gamma: float

    def extra(self, state: Any, action: Any, next_state: Any, terminated: Any) -> Any:
        """The bonus and γΦ(s′) − Φ(s), with Φ 0 on termination."""
        later = self.gamma * self.potential[next_state] * (1 - terminated)
        return self.bonus[state, action] - self.potential[state] + later
