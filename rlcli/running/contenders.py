"""The things that `compare` is given, each as a saved run or as the plan that will make one."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from rlcli.agents.registry import find_algorithm
from rlcli.config.files import name_for
from rlcli.config.layers import layer, read_config, resolve
from rlcli.config.merging import Setting
from rlcli.config.schema import options_of
from rlcli.config.spelling import as_choice, is_key, proper_key
from rlcli.errors import InputError, located
from rlcli.formats.yaml_files import parse_yaml
from rlcli.jobs.plan import Plan
from rlcli.jobs.preparation import JobBuilder
from rlcli.jobs.unused import OF_SWEEPS, options_taken, point_out, without_options
from rlcli.options import checked, key_spelling, option_spelling
from rlcli.plugins.code import run_files_afresh
from rlcli.running.saved import saved_settings
from rlcli.store import folders, groups
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.tasks.long_run import TWO_OBJECTIVES
from rlcli.wording import brief, env_title

Item = str | type | os.PathLike[str] | Mapping[str, Any] | Run | Group


class Contender(NamedTuple):
    source: str  # what the user called it
    entry: Plan | Run
    algorithm: str
    settings: dict[str, Any]
    fingerprint: str


@dataclass(frozen=True, eq=False)
class _Given:
    source: str
    settings: list[Setting]
    is_config: bool  # a file or a run, which is complete; a name or braces borrow the rest
    run: Run | None = None

    def of(self, head: str) -> list[Setting]:
        return [each for each in self.settings if each.head == head]

    def names(self, head: str) -> bool:
        return any(each.is_naming for each in self.of(head))


def contenders(items: list[Item], overrides: list[Setting], builder: JobBuilder) -> list[Contender]:
    run_files_afresh()
    given = [each for item in items for each in _read(item)]
    if len(given) < 2:
        example = "rlcli compare qlearning sarsa --env cliff"
        raise InputError(f"give two or more algorithms, configs or runs: {example}")
    if overrides and all(each.run for each in given):
        advice = "To train them anew, give their config.yaml files."
        raise InputError(f"{overrides[0].key} cannot change saved runs. {advice}")
    has_names = any(each.names("algorithm") for each in given if not each.is_config)
    if has_names and any(each.head == "algorithm" and each.is_naming for each in overrides):
        raise InputError(
            "the algorithms to compare are the arguments, so leave out --set algorithm."
        )

    new = [each for each in given if not each.run]
    taken = {each: options_taken(resolve(_layers(each, given, overrides))) for each in new}
    field, uses = {}, []
    for each in given:
        if run := each.run:
            field[each] = Contender(each.source, run, run.algorithm, run.settings, run.fingerprint)
            uses.append((each.settings, dict[str, str]()))
            continue
        lacking = set[str]().union(*taken.values()) - taken[each]
        resolved = resolve(_layers(each, given, without_options(overrides, lacking)))
        plan = builder.draft(resolved)
        name = plan.algorithm.name
        field[each] = Contender(each.source, plan, name, plan.settings, plan.fingerprint)
        uses.append((list(resolved.given.values()), plan.unused | OF_SWEEPS))
    point_out(uses)
    return _without_twins(field)


def _without_twins(field: dict[_Given, Contender]) -> list[Contender]:
    """In `compare grid.yaml qlearning sarsa`, a config that names no algorithm only lends its
    settings. It would otherwise be Q-learning a second time."""
    named = [field[each].settings for each in field if not each.is_config]
    kept = [
        contender
        for each, contender in field.items()
        if not each.is_config or each.names("algorithm") or contender.settings not in named
    ]
    return kept if len(kept) > 1 else list(field.values())


def _layers(own: _Given, field: list[_Given], overrides: list[Setting]) -> list[Setting]:
    """The settings that one item is trained with: its own, and those that it borrows from the
    `field` of all items. Later settings win."""
    configs = [each for each in field if each.is_config]
    seeds = next((each.of("seeds") for each in configs if each.of("seeds")), [])
    env = next((each.of("env") for each in [*configs, *field] if each.names("env")), [])
    is_placed = own.names("env") or any(each.key == "env" for each in overrides)
    borrowed = seeds if is_placed else [*env, *seeds]
    if own.is_config:
        return [*borrowed, *own.settings, *overrides]

    replaced = {head for head in ("env", "algorithm") if own.names(head)}
    borrowed += [
        each for first in configs[:1] for each in first.settings if each.head not in replaced
    ]
    # `--set algorithm.n=2` goes on top of the item's own name, and under its own options.
    names, rest = _names_and_rest(own.settings)
    options = [each for each in overrides if each.part and each.head in ("env", "algorithm")]
    return [*borrowed, *overrides, *names, *options, *rest]


def _names_and_rest(settings: list[Setting]) -> tuple[list[Setting], list[Setting]]:
    names, rest = [], []
    for setting in settings:
        if setting.key in ("env", "algorithm"):
            with located(setting.key):
                choice = as_choice(setting.value, setting.key.replace("env", "environment"))
            names += layer({setting.key: choice["name"]})
            rest += layer({f"{setting.key}.{k}": v for k, v in options_of(choice).items()})
        else:
            rest.append(setting)
    return names, rest


def _read(item: Item) -> Iterator[_Given]:
    if isinstance(item, type):
        yield from _read(name_for(item))
    elif isinstance(item, Run | Group):
        for run in groups.featured_runs(item):
            if run.kind == "fit":
                advice = "Score it with `rlcli evaluate RUN --env ENV`."
                raise InputError(f"{item.path} was fitted to a log, not trained. {advice}")
            yield _Given(run.path.name, saved_settings(run), True, run)
    elif isinstance(item, Mapping):
        given = _in_braces(item)
        # A dictionary that could be trained by itself is a config, as it is for `train`.
        yield replace(given, is_config=not given.source and given.names("env"))
    elif not isinstance(item, str | os.PathLike):
        kind = type(item).__name__
        raise InputError(f"what is compared is an algorithm, a config or a run, not a {kind}.")
    elif (text := os.fspath(item)).lstrip().startswith("{"):
        with located(text[:60]):
            braces = _in_braces(checked(dict[Any, Any], parse_yaml(text)))
        yield braces
    elif (path := Path(text)).suffix.lower() in (".yaml", ".yml") or path.is_file():
        yield _Given(path.stem, read_config(path), is_config=True)
    elif ".py:" not in text and (len(path.parts) > 1 or _holds_results(path)):
        yield from _read(groups.load_run(path))
    else:
        yield _Given(path.name, layer({"algorithm": text}), is_config=False)


def _in_braces(written: Mapping[Any, Any]) -> _Given:
    """Settings, and with `name` an algorithm whose options stand among them."""
    if "name" not in map(key_spelling, written):
        return _Given("", layer(written), is_config=False)
    written = {k: name_for(v) if isinstance(v, type) else v for k, v in written.items()}
    settings = {key: value for key, value in written.items() if is_key(key)}
    choice = as_choice({key: written[key] for key in written if key not in settings}, "algorithm")
    name = choice["name"]
    options = set(map(option_spelling, find_algorithm(name).defaults())) if settings else set()
    for key in settings:
        if proper_key(key) == "algorithm":
            raise InputError(f"name and {key} both say which algorithm. Leave one of them out.")
        if option_spelling(key) in options:
            raise InputError(
                f"{key} is both a setting and an option of {name}. For the option write "
                f"algorithm.{key}, and for the setting write `algorithm:` in place of `name:`."
            )
    return _Given(name, layer({"algorithm": choice} | settings), is_config=False)


def _holds_results(folder: Path) -> bool:
    return any((folder / name).exists() for name in (folders.MANIFEST, folders.SUMMARY))


def refuse_unlike(field: list[Contender], labels: list[str]) -> None:
    """Refuse runs whose scores cannot be compared.

    A fingerprint is that of the task, followed for prediction by a slash and that of the policy.
    """
    task, _, policy = field[0].fingerprint.partition("/")
    is_average = field[0].settings.get("objective") == "average"
    for other, label in zip(field, labels, strict=True):
        other_task, _, other_policy = other.fingerprint.partition("/")
        both = f"{labels[0]} and {label} cannot be compared"
        if other_task != task:
            how = _difference(field[0].settings, other.settings)
            raise InputError(f"{both}: they are on different environments, {how}.")
        if (other.settings.get("objective") == "average") != is_average:
            raise InputError(f"{both}: {TWO_OBJECTIVES}")
        if bool(other_policy) != bool(policy):
            raise InputError(
                f"{both}: one predicts a given policy's values, and one learns a policy. "
                "To compare predictions, use td, n-step-td, td-lambda and mc-prediction. "
                "To set a given policy beside the best, use `rlcli evaluate POLICY --env ENV`."
            )
        if other_policy != policy:
            raise InputError(f"{both}: they predict the values of different policies.")


def _difference(*both: dict[str, Any]) -> str:
    """Between the environments of two runs' settings, in words."""
    first, second = map(env_title, both)
    if first != second:
        return f"{first} and {second}"
    ours, theirs = (
        options_of(as_choice(each["env"], "environment"))
        | {key: each.get(key) for key in ("starts", "horizon")}
        for each in both
    )
    for key in ours | theirs:
        if ours.get(key) != theirs.get(key):
            values = (f"{brief(each.get(key, 'unset')):.30}" for each in (ours, theirs))
            return f"{first} with {key} {' and with '.join(values)}"
    return f"two forms of {first}"
