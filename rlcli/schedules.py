"""The schedules that α, ε and their kin can follow."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from rlcli.errors import unknown
from rlcli.options import Count, NonNegative, Positive

Per = Literal["episode", "step"]
Share = Annotated[Positive, Field(le=1)]


class Strict(BaseModel):
    """A block of a config. A key that it does not have is refused with the nearest that it has."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return given


class Linear(Strict):
    """From `start` to `end` over some steps, episodes or a fraction of the budget; then `end`."""

    schedule: Literal["linear"] = "linear"
    start: NonNegative
    end: NonNegative
    steps: Count | None = None
    episodes: Count | None = None
    fraction: Share | None = None

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if [self.steps, self.episodes, self.fraction].count(None) != 2:
            raise ValueError("say how long it takes with one of steps, episodes or fraction")
        return self


class Exponential(Strict):
    """end + (start − end) × exp(−rate × t)"""

    schedule: Literal["exponential"] = "exponential"
    start: NonNegative
    end: NonNegative = 0
    rate: NonNegative
    per: Per = "episode"


class Geometric(Strict):
    """max(end, start × factor^t)"""

    schedule: Literal["geometric"] = "geometric"
    start: NonNegative
    end: NonNegative = 0
    factor: Share
    per: Per = "episode"


class Visits(Strict):
    """start × (n0 / (n0 + earlier visits))^power, which by default is 1/n at the nth visit."""

    schedule: Literal["visits"] = "visits"
    start: NonNegative = 1
    power: Annotated[NonNegative, Field(le=10)] = 1
    n0: Positive = 1


ONE_OVER_N = Visits()
SCHEDULES = ("linear", "exponential", "geometric", "visits")


def _kind(value: Any) -> str:
    if isinstance(value, dict):
        return str(value.get("schedule", ""))
    return getattr(value, "schedule", "number")


Schedule = Annotated[
    Annotated[NonNegative, Tag("number")]
    | Annotated[Linear, Tag("linear")]
    | Annotated[Exponential, Tag("exponential")]
    | Annotated[Geometric, Tag("geometric")]
    | Annotated[Visits, Tag("visits")],
    Discriminator(_kind),
]


def highest(schedule: Schedule) -> float:
    if isinstance(schedule, int | float):
        return schedule
    return max(schedule.start, getattr(schedule, "end", 0))


def _at_most_one(schedule: Schedule) -> Schedule:
    if highest(schedule) > 1:
        raise ValueError(f"should be from 0 to 1, not {highest(schedule):g}")
    return schedule


def _not_zero(schedule: Schedule) -> Schedule:
    if highest(schedule) == 0:
        raise ValueError("should be above 0")
    return schedule


Chance = Annotated[Schedule, AfterValidator(_at_most_one)]
AboveZero = Annotated[Schedule, AfterValidator(_not_zero)]
StepSize = Annotated[Chance, AfterValidator(_not_zero)]
