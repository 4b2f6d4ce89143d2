from typing import Annotated, Any, Literal

from pydantic import Field

from rlcli.envs.files.maps import read_map
from rlcli.envs.grids import Rules, grid_model
from rlcli.envs.presets import fading, preset
from rlcli.envs.problem import Problem
from rlcli.errors import InputError, logger
from rlcli.mdp.names import MOVES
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
    size: Annotated[Whole, Field(ge=2, le=1000)] | None = None,
    frozen: Annotated[Probability, Field(ge=0.7)] | None = None,
) -> Problem:
    """Cross slippery ice without falling in a hole.

    States: the cells of the map, from S.
    Actions: left, down, right, up. On slippery ice a move goes as meant with chance `success_rate`,
        and otherwise to one side.
    Rewards: `reward_schedule` gives those of the goal, a hole and ice.
    Ends: at the goal, or in a hole. On a lake of up to 64 cells, episodes are cut at 100 steps.
    Source: Gymnasium's FrozenLake-v1, with its options. Its name for `map` is `desc`.

    With a `size`, or a null `map_name` for 8×8, Gymnasium's `generate_random_map` draws the map
    from `map_seed`. Each cell is ice with chance `frozen` (0.8), and there is always a way across.
    """
    if map is not None and desc is not None:
        raise InputError("give map or desc, not both.")
    own = desc if map is None else map
    # A saved run has both its size and the map that was drawn.
    is_as_drawn = size and not frozen and isinstance(desc, list) and len(desc) == size
    if (size or frozen) and (own is not None or map_name == "8x8") and not is_as_drawn:
        raise InputError("size and frozen are for a random lake. Give them or a map, not both.")
    decided = {}
    if own is None:
        from gymnasium.envs.toy_text.frozen_lake import MAPS, generate_random_map

        if size or frozen or not map_name:
            own = generate_random_map(size or 8, frozen or 0.8, map_seed)
            logger.info(f"This is a random {len(own)}×{len(own)} lake, from map_seed {map_seed}.")
            # A run saves the map itself, since a later Gymnasium might draw another.
            decided = {"desc": own} | ({"frozen": None} if frozen else {})
        else:
            if map_seed:
                logger.warning("map_seed has no effect. For a random lake, give its size.")
            own = MAPS[map_name]
    grid = read_map(own)
    if grid.exits or any("#" in row or "C" in row for row in grid.rows):
        raise InputError(
            "a lake has only S, F, H and G. For other cells use `env: {map: ...}` alone."
        )
    goal, hole, ice = reward_schedule
    rules = Rules(ice, goal, hole, slip=1 - success_rate if is_slippery else 0, moves=_MOVES)
    # Gymnasium's limit of 100 steps is too few to cross a large lake.
    limit = 100 if grid.height * grid.width <= 64 else None
    return Problem(grid_model(grid, rules), limit=limit, decided=decided)
