"""The things that `compare` is given, each as a saved run or as the job that will make one."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlcli.config.layers import layer, read_config, resolve
from rlcli.config.merging import Setting
from rlcli.config.spelling import is_key
from rlcli.errors import InputError
from rlcli.formats.yaml_files import parse_yaml
from rlcli.running import runner
from rlcli.running.job import Job
from rlcli.running.preparation import JobBuilder
from rlcli.store import folders, groups
from rlcli.store.groups import Group
from rlcli.store.run import Run

Item = str | os.PathLike[str] | Mapping[str, Any] | Run | Group


@dataclass(frozen=True)
class Contender:
    source: str  # what the user called it
    entry: Job | Run
    algorithm: str
    settings: dict[str, Any]
    fingerprint: str


@dataclass(frozen=True)
class _Given:
    source: str
    settings: list[Setting]
    run: Run | None = None

    @property
    def beyond_algorithm(self) -> list[Setting]:
        return [each for each in self.settings if each.head != "algorithm"]


def contenders(items: list[Item], overrides: list[Setting], builder: JobBuilder) -> list[Contender]:
    given = [each for item in items for each in _read(item)]
    if len(given) < 2:
        example = "rlcli compare qlearning sarsa --env cliff"
        raise InputError(f"give two or more algorithms, configs or runs: {example}")
    if overrides and all(each.run for each in given):
        advice = "To train them anew, give their config.yaml files."
        raise InputError(f"{overrides[0].key} cannot change saved runs. {advice}")

    is_bare = any(not each.beyond_algorithm for each in given)
    if is_bare and any(each.key in ("algorithm", "algorithm.name") for each in overrides):
        raise InputError(
            "the algorithms to compare are the arguments, so leave out --set algorithm."
        )

    # A bare algorithm borrows everything from the first config or run. A config borrows only an
    # environment and seeds, and only if it has none. (Later settings win, hence `reversed`.)
    first = next((each.beyond_algorithm for each in given if each.beyond_algorithm), [])
    common = [s for each in reversed(given) for s in each.settings if s.head in ("env", "seeds")]

    def contender(each: _Given) -> Contender:
        if run := each.run:
            fingerprint = run.manifest["fingerprint"]
            return Contender(each.source, run, run.algorithm, run.settings, fingerprint)
        borrowed = common if each.beyond_algorithm else [*common, *first]
        job = builder.draft(resolve([*borrowed, *each.settings, *overrides]))
        settings = job.config.plain()
        return Contender(each.source, job, job.algorithm.name, settings, job.fingerprint)

    return list(map(contender, given))


def _read(item: Item) -> Iterator[_Given]:
    if isinstance(item, Run | Group):
        for run in groups.featured_runs(item):
            if run.manifest["kind"] == "fit":
                advice = "Score it with `rlcli evaluate RUN --env ENV`."
                raise InputError(f"{item.path} was fitted to a log, not trained. {advice}")
            yield _Given(run.path.name, runner.saved_settings(run.path, run.manifest), run)
    elif isinstance(item, Mapping):
        settings = dict(item)
        if "name" in item:  # An algorithm with its options, and perhaps settings of its own.
            settings = {key: value for key, value in item.items() if is_key(key)}
            settings["algorithm"] = {key: item[key] for key in item if not is_key(key)}
        yield _Given(item.get("name", ""), layer(settings))
    elif (text := os.fspath(item)).lstrip().startswith("{"):
        yield from _read(parse_yaml(text))
    elif (path := Path(text)).suffix.lower() in (".yaml", ".yml") or path.is_file():
        yield _Given(path.stem, read_config(path))
    elif ".py:" not in text and (len(path.parts) > 1 or _holds_results(path)):
        yield from _read(groups.load_run(path))
    else:
        yield _Given(path.name, layer({"algorithm": text}))


def _holds_results(folder: Path) -> bool:
    return any((folder / name).exists() for name in (folders.MANIFEST, folders.SUMMARY))


def refuse_unlike(field: list[Contender], labels: list[str]) -> None:
    """A fingerprint is the task's, then for prediction a slash and the policy's."""
    task, _, policy = field[0].fingerprint.partition("/")
    for other, label in zip(field, labels, strict=True):
        other_task, _, other_policy = other.fingerprint.partition("/")
        both = f"{labels[0]} and {label} cannot be compared"
        if other_task != task:
            env, other_env = (runner.env_title(each.settings) for each in (field[0], other))
            if other_env == env:
                other_env += " with another map, option, start or horizon"
            raise InputError(f"{both}: they are on different environments, {env} and {other_env}.")
        if bool(other_policy) != bool(policy):
            raise InputError(
                f"{both}: one predicts a given policy's values, and one learns a policy."
            )
        if other_policy != policy:
            raise InputError(f"{both}: they predict the values of different policies.")
