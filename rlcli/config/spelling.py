"""The many ways in which people write a key, brought to one."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any

from rlcli.config.schema import Config
from rlcli.errors import InputError, unknown
from rlcli.options import key_spelling

_SYNONYMS = {
    "env": ("environment", "env_id"),
    "algorithm": ("algo",),
    "alpha": ("α", "lr", "learning_rate"),
    "gamma": ("γ", "discount", "discount_factor"),
    "epsilon": ("ε",),
    "episodes": ("n_episodes", "num_episodes", "total_episodes", "n_training_episodes"),
    "steps": ("total_steps",),
    "max_steps": ("max_steps_per_episode",),
    "seeds": ("n_runs", "seed"),
    "eval_episodes": ("n_eval_episodes",),
}
_KEYS = {key: key for key in Config.model_fields} | {
    synonym: key for key, synonyms in _SYNONYMS.items() for synonym in synonyms
}
_DECAY_WORDS = {"decay", "start", "end", "min", "max", "final", "initial", "init"}
_AMBIGUOUS_DECAY = """'{written}' means different things to different programs. Write one of:
  {key}: {{schedule: linear, start: 1.0, end: 0.05, episodes: 500}}
  {key}: {{schedule: exponential, start: 1.0, end: 0.05, rate: 0.005}}
  {key}: {{schedule: geometric, start: 1.0, end: 0.05, factor: 0.995}}"""


def proper_key(written: object) -> str:
    """`LR` is `alpha`, and `Environment.slip` is `env.slip`."""
    head, dot, rest = str(written).partition(".")
    spelt = key_spelling(head)
    if dot and "" in rest.split("."):
        raise InputError(f"'{written}' has a dot with no key after it.")
    if spelt in _KEYS:
        return _KEYS[spelt] + dot + _proper_part(_KEYS[spelt], rest)
    if ":" in head:
        raise InputError(f"unknown key '{written}'. In YAML, a colon needs a space after it.")
    words = set(spelt.split("_"))
    if words & _DECAY_WORDS and words & {"alpha", "lr", "learning"}:
        raise InputError(_AMBIGUOUS_DECAY.format(written=written, key="alpha"))
    about_epsilon = words & {"epsilon", "eps", "exploration", "ε"}
    if "decay" in words or (words & _DECAY_WORDS and about_epsilon):
        raise InputError(_AMBIGUOUS_DECAY.format(written=written, key="epsilon"))
    if not get_close_matches(spelt, _KEYS, cutoff=0.7):
        advice = f"An option of the environment or algorithm is env.{head} or algorithm.{head}."
        raise InputError(f"unknown key '{head}'. {advice}")
    raise unknown("key", head, _KEYS)


def _proper_part(head: str, part: str) -> str:
    """Users' own words keep their spelling: the names of options, states and actions."""
    if head in ("env", "algorithm", "sweep"):
        return _as_option(part)
    if head == "shaping":
        first, dot, rest = part.partition(".")
        return key_spelling(first) + dot + rest
    return key_spelling(part)


def as_seeds(written: object, value: Any) -> Any:
    """`seed: 7` is that one seed, where `seeds: 7` is a count. Other values are left alone."""
    is_one_number = isinstance(value, int | float) or str(value).strip().isdecimal()
    return [value] if key_spelling(written) == "seed" and is_one_number else value


def is_key(written: object) -> bool:
    return key_spelling(str(written).partition(".")[0]) in _KEYS


def as_choice(value: Any, what: str) -> dict[str, Any]:
    """`cliff` is `{name: cliff}`. Options keep their spelling, since a user's class may need it."""
    if not isinstance(value, Mapping):
        if value is None or isinstance(value, list | bool):
            raise InputError(
                f"give the name of an {what}, or a mapping with `name` and its options."
            )
        return {"name": str(value).strip()}
    choice = respelt(value, _as_option)
    if what == "environment" and "name" not in choice and "map" in choice:
        return {"name": "grid"} | choice
    if not isinstance(choice.get("name"), str):
        raise InputError(f"say which {what} with `name`.")
    return choice


def _as_option(key: object) -> str:
    spelt = key_spelling(key)
    return spelt if spelt in ("name", "map") else str(key)


def respelt(block: Mapping[Any, Any], spelling: Callable[[Any], Any]) -> dict[Any, Any]:
    spelt: dict[Any, Any] = {}
    for key, value in block.items():
        if spelling(key) in spelt:
            raise InputError(f"'{spelling(key)}' is given twice, in two spellings.")
        spelt[spelling(key)] = value
    return spelt


def lower_case(block: Any) -> Any:
    """A schedule or the like, with its keys and words in our spelling."""
    if isinstance(block, dict):
        return {key: lower_case(value) for key, value in respelt(block, key_spelling).items()}
    return block.strip().lower() if isinstance(block, str) else block
