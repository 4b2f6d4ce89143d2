"""Settings that can have no effect on a run. Those that the user typed are pointed out."""

from collections.abc import Container, Iterable, Mapping

from rlcli.agents.registry import Algorithm, find_algorithm
from rlcli.agents.usage import unused_settings
from rlcli.config.layers import Resolved
from rlcli.config.merging import Setting
from rlcli.config.schema import Config
from rlcli.envs.problem import Problem
from rlcli.errors import logger
from rlcli.options import option_spelling

# The keys that decide which model is solved.
OF_MODELS = {"env", "gamma", "objective", "horizon", "policy", "starts", "action_mask", "live"}
_OF_SOLVERS = {*OF_MODELS, "algorithm", "shaping", "max_steps", "eval_max_steps", "sweep", "select"}
OF_SWEEPS = dict.fromkeys(("sweep", "select"), "only `rlcli sweep` reads it")


def unused_in_training(config: Config, algorithm: Algorithm, problem: Problem) -> dict[str, str]:
    """Each key, with the reason."""
    if algorithm.solves:
        return dict.fromkeys(set(Config.model_fields) - _OF_SOLVERS, f"{algorithm.name} is exact")
    unused = dict.fromkeys(
        sorted(unused_settings(algorithm.cls)), f"{algorithm.name} does not use it"
    )
    if config.algorithm.get("sample_average") and not algorithm.code:
        unused["alpha"] = "sample_average makes the step size 1/n"
    if algorithm.predicts:
        reason = f"{algorithm.name} follows a given policy"
        unused |= dict.fromkeys(("epsilon", "exploration", "eval_max_steps"), reason)
        if not algorithm.is_off_policy:
            unused["behaviour"] = f"{algorithm.name} learns from the policy's own play"
    elif config.exploration and config.exploration.name != "epsilon-greedy":
        unused.setdefault("epsilon", f"exploration is {config.exploration.name}")
    if problem.mdp:
        unused["eval_episodes"] = "the scores are exact"
    return unused


def options_taken(resolved: Resolved) -> set[str]:
    """Those of its algorithm, as `option_spelling` writes them."""
    choice = resolved.config.algorithm
    with resolved.blame("algorithm"):
        return set(map(option_spelling, find_algorithm(choice["name"], choice).defaults()))


def without_options(settings: Iterable[Setting], lacking: Container[str]) -> list[Setting]:
    """An option that is set for several algorithms at once goes only to those that have it."""
    return [
        each
        for each in settings
        if each.head != "algorithm" or option_spelling(each.part.split(".")[0]) not in lacking
    ]


def point_out(runs: Iterable[tuple[Iterable[Setting], Mapping[str, str]]]) -> None:
    """Warn of each setting that none of the runs that it reached has a use for.

    Each run is the settings that reached it, and the keys that it does not use, with the reasons.
    """
    reasons: dict[tuple[str, str], str | None] = {}
    for settings, unused in runs:
        for setting in settings:
            typed = setting.where, repr(setting.value)
            if setting.value is not None and reasons.get(typed, "") is not None:
                reasons[typed] = unused.get(setting.head)
    for where, reason in {where: why for (where, _), why in reasons.items() if why}.items():
        logger.warning(f"{where} has no effect, since {reason}.")


def point_out_others(given: Iterable[str], used: Container[str], reason: str) -> None:
    """For a command that takes a training config, and needs only some of its keys."""
    if others := [key for key in dict.fromkeys(given) if key not in used]:
        logger.warning(f"These have no effect, since {reason}: {', '.join(others)}.")
