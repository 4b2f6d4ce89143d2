"""Names in a model file that are probably one name, typed in two ways."""

from pathlib import Path

from rlcli.errors import InputError, logger
from rlcli.mdp.model import MDP


def check_spelling(mdp: MDP, path: Path) -> None:
    """`Good` and `good` may be two states. If no other state leads to one of them, it is a slip."""
    for kind, labels in (("states", mdp.names.states), ("actions", mdp.names.actions)):
        if not (alike := labels.lookalikes()):
            continue
        found = f"{path}: '{alike[0]}' and '{alike[1]}' are two {kind}"
        for name in alike if kind == "states" else ():
            if not _is_entered(mdp, labels.find(name, "state")):
                raise InputError(f"{found}, and nothing leads to '{name}'. Spell them alike.")
        logger.warning(f"{found}. If they are one, spell them alike.")


def _is_entered(mdp: MDP, state: int) -> bool:
    return bool(mdp.start[state] or (mdp.sources()[mdp.next_state == state] != state).any())
