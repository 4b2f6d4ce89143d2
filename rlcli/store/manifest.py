"""run.json: what a folder holds, and how it was made."""

from typing import Any, Literal, TypedDict

FORMAT = 2
Kind = Literal["train", "solve", "compare", "sweep", "fit"]
Grid = dict[str, list[Any]]  # for each key of a sweep, the values to try
Swept = list[dict[str, Any]]  # for each cell, its values of those keys


class Manifest(TypedDict, total=False):
    format: int
    kind: Kind
    title: str
    seeds: int
    files: dict[str, int] | None  # their sizes; None until the folder is finished

    # Of one run.
    label: str
    settings: dict[str, Any]  # as in config.yaml
    names: dict[str, Any]
    versions: dict[str, str]
    inputs: dict[str, int]  # the sizes of the copies of the user's files
    predicts: bool
    stochastic: bool
    exact: bool  # it has a model
    usual: int  # the position of the first seed with the commonest path
    usual_share: float

    # Of one that was trained.
    fingerprint: str
    code: dict[str, dict[str, Any]]  # where the user's Python files were, and what they held
    live_because: str | None
    clock: list[Any]
    continuing: bool
    drawn: bool  # each seed has its own instance of the problem
    best_return: float | None
    own_metrics: dict[str, bool]
    actions: list[Any]  # of a solver's problem, before a given policy took their place
    episode_type: list[Any]
    begun: dict[str, int]  # while unfinished: the sizes of the files that are there so far

    # Of a folder of runs.
    members: list[str]
    labels: list[str]

    # Of a sweep.
    grid: Grid
    cells: Swept
    select: str | None  # None leaves the choice until the cells are in
    winners: list[str]
    finalists: list[str]  # each algorithm's best on each environment, the winners among them
