"""Models in YAML: transitions by state and action."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from rlcli.errors import InputError, located, unknown
from rlcli.formats.yaml_files import Block, read_yaml
from rlcli.mdp import MDP, Transition, from_transitions, observing
from rlcli.options import Number, Probability, checked, explain, key_spelling

_SYNONYMS = {"probability": "p", "prob": "p", "next_state": "to", "next": "to", "done": "end"}


class _Outcome(BaseModel):
    model_config = ConfigDict(extra="forbid")

    p: Probability = 1
    reward: Number = 0
    cost: Number = 0
    to: str | None = None
    end: bool = False
    success: bool = False
    failure: bool = False


def yaml_model(path: Path, start: Any = None, terminal: Any = ()) -> MDP:
    document = read_yaml(path, typed=False)
    with located(path):
        parts = _keys(document, "a model", ("start", "transitions", "observations", "terminal"))
        states = parts.get("transitions")
        if not isinstance(states, Block) or not states:
            raise InputError(
                "a model needs `transitions`, with the actions of each state under it."
            )
        endings = [*as_names(terminal), *as_names(parts.get("terminal", ()))]
        transitions = list(_transitions(states, endings))
        start = parts.get("start", next(iter(states))) if start is None else start
        mdp = from_transitions(transitions, as_start(start), map(str, states))
        if "observations" not in parts:
            return mdp
        labels = list(mdp.names.states)
        with located("observations"):
            for state, label in checked(dict[str, str], parts["observations"]).items():
                labels[mdp.names.state(state)] = label
            return observing(mdp, labels)


def as_names(listed: Any) -> list[str]:
    return [str(name) for name in (listed if isinstance(listed, list | tuple) else [listed])]


def as_start(start: Any) -> Any:
    with located("start"):
        return checked(dict[Any, Probability], start) if isinstance(start, dict) else start


def _keys(block: Any, what: str, known: Any) -> dict[str, Any]:
    if not isinstance(block, Block):
        raise InputError(f"{what} must be a mapping, with keys from {', '.join(known)}.")
    parts: dict[str, Any] = {}
    for key, value in block.items():
        name = _SYNONYMS.get(key_spelling(key), key_spelling(key))
        if name not in known:
            raise unknown("key", key, known)
        if name in parts:
            raise InputError(f"'{name}' is given twice.")
        parts[name] = value
    return parts


def _transitions(states: Block, endings: list[str]) -> Iterator[Transition]:
    for state, actions in states.items():
        if not isinstance(actions, Block | None):
            raise InputError(f"line {states.lines[state]}: list the actions of '{state}' under it.")
        if actions and state in endings:
            raise InputError(f"line {states.lines[state]}: '{state}' is terminal, but has actions.")
        for action, outcomes in (actions or {}).items():
            assert actions is not None
            with located(f"line {actions.lines[action]}, state '{state}', action '{action}'"):
                for written in outcomes if isinstance(outcomes, list) and outcomes else [outcomes]:
                    it = _outcome(written)
                    ends = it.end or it.to in endings
                    if not ends and it.to is None:
                        raise InputError("say where it leads, with `to: STATE` or `end: true`.")
                    if not ends and it.to not in states:
                        hint = "If it is an ending, add `end: true`."
                        raise InputError(f"{unknown('state', it.to, states)} {hint}")
                    if it.success and not ends:
                        raise InputError("a success ends the episode, so it needs `end: true`.")
                    marks = ends, it.success, it.failure
                    yield Transition(
                        str(state), str(action), it.to, it.reward - it.cost, it.p, *marks
                    )


def _outcome(written: Any) -> _Outcome:
    try:
        return _Outcome(**_keys(written, "an outcome", _Outcome.model_fields))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]} {explain(problem)}") from None
