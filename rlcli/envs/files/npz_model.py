"""Models in NPZ: dense arrays P and R, as the MDP toolbox and QuantEcon keep them."""

import math
import zipfile
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from rlcli import limits
from rlcli.envs.files.yaml_model import as_names, start_of
from rlcli.errors import InputError, located
from rlcli.model.mdp import MDP, Flags, Floats, from_arrays
from rlcli.model.names import Labels, Names


def _layout(written: Any) -> Any:
    letters = "".join(letter for letter in str(written).upper() if letter.isalpha())
    return {"TOOLBOX": "ASS", "MDPTOOLBOX": "ASS", "QUANTECON": "SAS"}.get(letters, letters)


Layout = Annotated[Literal["ASS", "SAS"], BeforeValidator(_layout)]


def npz_model(path: Path, start: Any = 0, terminal: Any = (), layout: Layout | None = None) -> MDP:
    with located(path):
        chances, rewards = _by_state_and_action(*_read(path), layout)
        n_states, n_actions, _ = chances.shape
        names = Names(Labels.of(range(n_states)), Labels.of(range(n_actions)))
        # QuantEcon marks an illegal action with a reward of -inf.
        legal = np.asarray(~np.isneginf(rewards).all(axis=2))
        # Both libraries write an ending as a state that every action stays in for nothing.
        every = np.arange(n_states)
        rests = (chances[every, :, every] == 1) & (rewards[every, :, every] == 0)
        first = start_of(names, start)
        ending = (rests | ~legal).all(axis=1) & legal.any(axis=1) & (first == 0)
        with located("terminal"):
            ending[[names.state(name) for name in as_names(terminal)]] = True
        legal &= ~ending[:, None]
        # Keep one outcome of a row of zeros, so that it is refused like any other wrong sum.
        listed: Flags = chances != 0
        listed[:, :, 0] |= ~listed.any(axis=2)
        state, action, target = np.nonzero(listed & legal[:, :, None])
        return from_arrays(
            names,
            first,
            state * n_actions + action,
            probability=chances[state, action, target],
            next_state=target,
            reward=rewards[state, action, target],
            terminated=ending[target],
        )


def _read(path: Path) -> tuple[Floats, Floats]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name.upper().removesuffix(".NPY"): name for name in archive.namelist()}
            if not {"P", "R"} <= set(members):
                raise InputError(
                    f"it needs arrays P and R, and has {', '.join(members) or 'none'}."
                )
            chances, rewards = (_array(archive, members[name]) for name in "PR")
            return chances, rewards
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}.") from None
    except Exception as error:  # Damage shows as any of a dozen errors, from zlib to tokenize.
        raise InputError(
            f"cannot read it as arrays of numbers: {error}. Save it with np.savez(file, P=P, R=R)."
        ) from None


def _array(archive: zipfile.ZipFile, member: str) -> Floats:
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, kind = np.lib.format.read_array_header_1_0(file)
        if kind.kind not in "fiub":
            raise InputError(f"{member} must hold plain numbers. Pickled objects are never loaded.")
        limits.check_memory(20 * math.prod(shape), f"an array of shape {shape}")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False).astype(float, copy=False)


def _by_state_and_action(
    chances: Floats, rewards: Floats, layout: str | None
) -> tuple[Floats, Floats]:
    """P and R, both as [state, action, next state]."""
    shape = chances.shape
    fits = [
        name
        for name, axis in (("ASS", 1), ("SAS", 0))
        if len(shape) == 3 and shape[axis] == shape[2] > 0
    ]
    if not fits or 0 in shape or (layout and layout not in fits):
        raise InputError(f"P has shape {shape}, which is not {layout or '[A,S,S] or [S,A,S]'}.")
    if len(fits) > 1 and not layout:
        raise InputError(
            f"P has shape {shape}, which could be [A,S,S] or [S,A,S]. Set env.layout to ASS (as in "
            "the MDP toolbox) or SAS (as in QuantEcon)."
        )
    order = (1, 0, 2) if (layout or fits[0]) == "ASS" else (0, 1, 2)
    chances = chances.transpose(order)
    if rewards.shape == shape:
        return chances, rewards.transpose(order)
    if rewards.shape not in (chances.shape[:1], chances.shape[:2]):
        raise InputError(f"R has shape {rewards.shape}. It must be [S], [S,A] or the shape of P.")
    return chances, np.broadcast_to(rewards.reshape(len(rewards), -1, 1), chances.shape)
