from typing import Annotated, Any, Literal

from pydantic import Field

from rlcli.envs.files.maps import read_map
from rlcli.envs.grids import Rules, grid_model
from rlcli.envs.problem import Problem, fading, preset
from rlcli.errors import InputError
from rlcli.model.names import MOVES
from rlcli.options import Flag, Number, Probability, Whole

_MOVES = {name: MOVES[name] for name in ("left", "down", "right", "up")}


@preset(alpha=fading(0.3, 0.01, 0.8), gamma=0.99, epsilon=fading(1, 0.05), episodes=10_000)
def frozenlake(
    map_name: Literal["4x4", "8x8"] | None = "4x4",
    is_slippery: Flag = True,
    success_rate: Probability = 1 / 3,
    reward_schedule: tuple[Number, Number, Number] = (1, 0, 0),
    map: Any = None,
    desc: Any = None,
    map_seed: Annotated[Whole, Field(ge=0)] = 0,
) -> Problem:
    """Cross slippery ice without falling in a hole.

    These are the rules and options of Gymnasium's FrozenLake-v1, whose name for `map` is `desc`.
    With no map and a null `map_name`, an 8×8 map is drawn from `map_seed`.
    """
    if map is not None and desc is not None:
        raise InputError("give map or desc, not both.")
    own = desc if map is None else map
    decided = {}
    if own is None:
        from gymnasium.envs.toy_text.frozen_lake import MAPS, generate_random_map

        rows = MAPS[map_name] if map_name else generate_random_map(seed=map_seed)
        decided = {} if map_name else {"desc": rows}
    grid = read_map(rows if own is None else own)
    if grid.exits or any("#" in row or "C" in row for row in grid.rows):
        raise InputError(
            "a lake has only S, F, H and G. For other cells use `env: {map: ...}` alone."
        )
    goal, hole, ice = reward_schedule
    rules = Rules(ice, goal, hole, slip=1 - success_rate if is_slippery else 0, moves=_MOVES)
    # Gymnasium's limit of 100 steps is too few to cross a large lake.
    limit = 100 if grid.height * grid.width <= 64 else None
    return Problem(grid_model(grid, rules), limit=limit, decided=decided)
