"""Every key of a config, declared once."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, cast

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)

from rlcli import limits
from rlcli.config.seeds import parse_seeds, write_seeds
from rlcli.options import Count, Flag, Number, Positive, Probability, is_path
from rlcli.schedules import AboveZero, Chance, Schedule, StepSize, Strict

DEFAULT_EPSILON = {"schedule": "linear", "start": 1, "end": 0.05, "fraction": 0.5}
RULE_WITH_OPTION = {"temperature": "softmax", "c": "ucb"}


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError(f"should be [low, high], not {list(bounds)}")
    return bounds


def _number_or_tables(given: Any, as_number: ValidatorFunctionWrapHandler) -> Any:
    return given if isinstance(given, list) or is_path(given) else as_number(given)


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple | None) else [value]


# A name, or a mapping with a `name` and that thing's options. By now it is always the mapping.
Choice = Annotated[dict[str, Any], WithJsonSchema({"type": ["string", "object"]})]
Seeds = Annotated[
    Any,
    AfterValidator(lambda written: None if written is None else write_seeds(parse_seeds(written))),
    WithJsonSchema({"type": ["integer", "string", "array"], "items": {"type": "integer"}}),
]
FirstValues = Annotated[
    Number,
    WrapValidator(_number_or_tables),
    PlainSerializer(lambda given: given, Any),
    WithJsonSchema({"type": ["number", "string", "array"]}),
]
StepLimit = Annotated[Count, Field(le=limits.MAX_STEPS)]
States = Annotated[Annotated[list[Any], Field(min_length=1)] | None, BeforeValidator(_as_list)]


class Exploration(Strict):
    name: Literal["epsilon-greedy", "softmax", "ucb"] = "epsilon-greedy"
    temperature: AboveZero | None = None
    c: Schedule | None = None

    @model_validator(mode="before")
    @classmethod
    def _own_option(cls, given: dict[str, Any]) -> dict[str, Any]:
        for option, owner in RULE_WITH_OPTION.items():
            if given["name"] == owner:
                given = given | {option: 1 if given.get(option) is None else given[option]}
            elif option in given:
                raise ValueError(f"{option} is an option of {owner}, not of {given['name']}")
        return given

    @property
    def level(self) -> Schedule:
        return self.temperature or self.c or 0


class Starts(Strict):
    train: States = None
    eval: States = None
    holdout: Annotated[Positive, Field(lt=1)] | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.holdout is None) == (self.train is None and self.eval is None):
            raise ValueError("give either lists under train and eval, or a holdout share")
        return self


class Shaping(Strict):
    bonus: dict[Any, dict[Any, Number]] = Field({})
    potential: dict[Any, Number] = Field({})


class Config(Strict):
    """One algorithm on one environment, over many seeds."""

    env: Choice = Field(
        description="A built-in, a Gymnasium id, ./file.py:Class, a map or a model file."
    )
    algorithm: Choice = Field({"name": "qlearning"}, description="A built-in, or ./file.py:Class.")
    alpha: StepSize = Field(0.1, description="The step size: a number or a schedule.")
    gamma: Probability = Field(0.99, description="The discount.")
    objective: Literal["discounted", "average"] | None = Field(
        None, description="What to maximise: the discounted return, or the average reward a step."
    )
    epsilon: Chance = Field(
        cast(Any, DEFAULT_EPSILON),
        validate_default=True,
        description="The chance of a random action: a number or a schedule.",
    )
    exploration: Annotated[Exploration | None, WithJsonSchema({"type": ["string", "object"]})] = (
        Field(None, description="epsilon-greedy, softmax (with a temperature) or ucb (with c).")
    )
    exploring_starts: Flag | None = Field(
        None, description="Begin each training episode in any state, with any action."
    )
    episodes: Count | None = Field(None, description="The budget of each seed, in episodes.")
    steps: Count | None = Field(
        None, description="The budget in environment steps, in place of episodes."
    )
    max_steps: StepLimit | None = Field(
        None, description="Cuts an episode short. The update still bootstraps."
    )
    seeds: Seeds = Field(None, description="A count, a list or a range such as 0-9.")
    initial_q: FirstValues = Field(
        0, description="What the table holds at first: a number, a Q-table or a saved run."
    )
    horizon: StepLimit | None = Field(None, description="A time limit that is part of the task.")
    starts: Starts | None = Field(None, description="Train from some states and score from others.")
    shaping: Shaping | None = Field(None, description="Extra reward that only the learner sees.")
    history: Annotated[Count, Field(le=16)] | None = Field(
        None, description="How many of its latest observations the agent's state holds."
    )
    bins: Annotated[list[Count] | None, BeforeValidator(_as_list)] = Field(
        None, description="The number of cells for each number of a Box observation."
    )
    bounds: list[Annotated[tuple[Number, Number], AfterValidator(_ordered)] | None] | None = Field(
        None, description="[low, high] for each of those numbers, or null for the space's own."
    )
    tilings: Annotated[Count, Field(le=limits.TILINGS)] | None = Field(
        None, description="Tile coding: that many offset grids of `bins`, whose values add up."
    )
    action_mask: Flag | None = Field(
        None, description="Take only the actions that info['action_mask'] allows."
    )
    live: Flag | None = Field(
        None,
        description="true steps the environment itself. false insists on its exact model.",
    )
    policy: str | None = Field(
        None, description="What a prediction algorithm evaluates: random, optimal or a policy CSV."
    )
    behaviour: str | None = Field(
        None, description="The policy that acts in off-policy prediction, given as `policy` is."
    )
    eval_max_steps: StepLimit | None = Field(
        None, description="The limit within which greedy policies are scored, if not max_steps."
    )
    eval_episodes: Annotated[Count, Field(le=10_000_000)] | None = Field(
        None,
        description=(
            "The episodes over which each greedy policy is scored, where there is no model."
        ),
    )
    timed: Flag | None = Field(
        None, description="Record each seed's CPU seconds, as is always done beside a solver."
    )
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] | None = Field(
        None, description="For rlcli sweep: the values to try for each key."
    )
    select: str | None = Field(None, description="The metric by which a sweep picks its winner.")

    @property
    def discount(self) -> float | None:
        """The γ that policies are scored at. None under the average objective."""
        return None if self.objective == "average" else self.gamma

    @property
    def seed_list(self) -> Sequence[int]:
        return parse_seeds(self.seeds)

    def plain(self) -> dict[str, Any]:
        """As a user would write it."""
        settings = self.model_dump(mode="json", exclude_none=True)
        for key in ("env", "algorithm"):
            settings[key] = settings[key] if len(settings[key]) > 1 else settings[key]["name"]
        return settings


def options_of(choice: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in choice.items() if key != "name"}
