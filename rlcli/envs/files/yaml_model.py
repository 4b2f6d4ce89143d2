"""Models in YAML: transitions by state and action."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rlcli.envs.files.spelling import check_spelling
from rlcli.envs.files.starts_and_endings import Chance, as_names, first_state, start_of
from rlcli.errors import InputError, located, unknown
from rlcli.formats.yaml_files import Block, read_yaml
from rlcli.mdp.model import MDP, Transition, from_transitions, observing
from rlcli.mdp.names import Labels, Names
from rlcli.options import Number, checked, explain, key_spelling

_SYNONYMS = {
    "probability": "p",
    "prob": "p",
    "next_state": "to",
    "next": "to",
    "done": "end",
    "terminated": "end",
}


class _Outcome(BaseModel):
    model_config = ConfigDict(extra="forbid")

    p: Chance = 1
    reward: Number = 0
    cost: Number = 0
    to: str | None = Field(None, min_length=1)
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
        known = dict.fromkeys([*states, *(each.next_state or each.state for each in transitions)])
        for ending in endings:
            if ending not in known:
                raise InputError(f"terminal: {unknown('state', ending, known)}")
        names = Names(Labels.of(list(known)), Labels.of([]))
        if start is None:
            start = parts["start"] if "start" in parts else first_state(path, names)
        chances = dict(zip(known, start_of(names, start), strict=True))
        mdp = from_transitions(transitions, chances, states)
    check_spelling(mdp, path)
    if "observations" not in parts:
        return mdp
    labels = list(mdp.names.states)
    with located(path), located("observations"):
        for state, label in checked(dict[str, str], parts["observations"]).items():
            labels[mdp.names.state(state)] = label
        return observing(mdp, labels)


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
        with located(f"line {states.lines[state]}"):
            _check_name(state)
            if actions is None:
                continue
            if not isinstance(actions, Block):
                raise InputError(f"list the actions of '{state}' under it.")
            if actions and state in endings:
                raise InputError(f"'{state}' is terminal, but has actions.")
        for action, outcomes in actions.items():
            with located(f"line {actions.lines[action]}, state '{state}', action '{action}'"):
                _check_name(action)
                for written in outcomes if isinstance(outcomes, list) and outcomes else [outcomes]:
                    outcome = _outcome(written)
                    ends = outcome.end or outcome.to in endings
                    if not ends:
                        _check_goes_on(outcome, states)
                    reward = outcome.reward - outcome.cost
                    yield Transition(
                        state,
                        action,
                        outcome.to,
                        reward,
                        outcome.p,
                        ends,
                        outcome.success,
                        outcome.failure,
                    )


def _check_name(name: Any) -> None:
    if not isinstance(name, str) or not name:
        raise InputError("a name must be text. Put null or ~ in quotes.")


def _check_goes_on(outcome: _Outcome, states: Block) -> None:
    if outcome.success:
        raise InputError("a success ends the episode, so it needs `end: true`.")
    if outcome.to is None:
        raise InputError("say where it leads, with `to: STATE` or `end: true`.")
    if outcome.to not in states:
        hint = "If it is an ending, add `end: true`."
        raise InputError(f"{unknown('state', outcome.to, states)} {hint}")


def _outcome(written: Any) -> _Outcome:
    try:
        return _Outcome(**_keys(written, "an outcome", _Outcome.model_fields))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]} {explain(problem)}") from None
