"""Models in NPZ: dense arrays P and R, as the MDP toolbox and QuantEcon keep them."""

import math
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator

from rlcli import limits
from rlcli.envs.files.starts_and_endings import as_names, first_state, paying_ending, start_of
from rlcli.errors import InputError, located, logger
from rlcli.mdp.model import MDP, Flags, Floats, from_arrays
from rlcli.mdp.names import Labels, Names
from rlcli.options import checked


def _layout(written: Any) -> Any:
    letters = "".join(letter for letter in str(written).upper() if letter.isalpha())
    return {"TOOLBOX": "ASS", "MDPTOOLBOX": "ASS", "QUANTECON": "SAS"}.get(letters, letters)


Layout = Annotated[Literal["ASS", "SAS"], BeforeValidator(_layout)]


def npz_model(
    path: Path, start: Any = None, terminal: Any = (), layout: Layout | None = None
) -> MDP:
    with located(path):
        # What env.start gives takes the place of the file's array.
        arrays = _read(path, ("R", "terminal") if start is not None else ("R", "terminal", "start"))
        return _model(arrays, path, start, terminal, layout)


def array_model(given: Mapping[str, Any]) -> MDP:
    """From what the file would hold, and its `layout`."""
    if others := [key for key in given if key not in ("P", "R", "start", "terminal", "layout")]:
        raise InputError(f"beside P and R it takes start, terminal and layout, not {others[0]}.")
    if "P" not in given:
        raise InputError("give P as well as R.")
    with located("layout"):
        layout = checked(Layout | None, given.get("layout"))
    start = given.get("start") if isinstance(given.get("start"), Mapping | list) else None
    wanted = ("P", "R", "terminal") if start else ("P", "R", "terminal", "start")
    arrays = {key: _numbers(key, given[key]) for key in wanted if given.get(key) is not None}
    return _model(arrays, "The model", start, (), layout)


def _numbers(key: str, value: Any) -> NDArray[Any]:
    if isinstance(value, list | tuple):  # The MDP toolbox has a sparse matrix for each action.
        value = [each.toarray() if hasattr(each, "toarray") else each for each in value]
    with suppress(ValueError):
        if (array := np.asarray(value)).dtype.kind in "fiub":
            return array
    raise InputError(f"{key} must be an array of numbers, with as many in each row.")


def _model(
    arrays: dict[str, NDArray[Any]], origin: object, start: Any, terminal: Any, layout: str | None
) -> MDP:
    if "Q" in arrays and not layout and arrays["Q"].shape[:1] == arrays["Q"].shape[2:]:
        layout = "SAS"
    chances = arrays["P" if "P" in arrays else "Q"].astype(float, copy=False)
    chances, rewards = _by_state_and_action(chances, arrays["R"].astype(float), layout)
    n_states, n_actions, _ = chances.shape
    names = Names(Labels.of(range(n_states)), Labels.of(range(n_actions)))
    # QuantEcon marks an illegal action with a reward of -inf.
    legal = np.asarray(~np.isneginf(rewards).all(axis=2))
    # Both libraries write an ending as a state that every action stays in for nothing.
    every = np.arange(n_states)
    rests = (chances[every, :, every] == 1) & (rewards[every, :, every] == 0)
    if start is None:
        start = _start(arrays["start"]) if "start" in arrays else first_state(origin, names)
    first = start_of(names, start)
    ending = (rests | ~legal).all(axis=1) & legal.any(axis=1) & (first == 0)
    with located("terminal"):
        listed_endings = as_names(terminal) + as_names(_endings(arrays, n_states))
        endings = [names.state(name) for name in listed_endings]
    for state in endings:
        paid = rewards[state][(chances[state] != 0) & legal[state, :, None]]
        if paid.any():
            once = "To pay it once on leaving, lead from there to a new state that pays 0. "
            raise paying_ending(state, paid[paid != 0][0], once)
    ending[endings] = True
    legal &= ~ending[:, None]
    # Keep one outcome of a row of zeros, so that it is refused like any other wrong sum.
    listed: Flags = chances != 0
    listed[:, :, 0] |= ~listed.any(axis=2)
    source, action, target = np.nonzero(listed & legal[:, :, None])
    return from_arrays(
        names,
        first,
        source * n_actions + action,
        probability=chances[source, action, target],
        next_state=target,
        reward=rewards[source, action, target],
        terminated=ending[target],
    )


def _start(array: NDArray[Any]) -> Any:
    """A mask marks equally likely states. Floats keep their point, so 1.0 is a chance."""
    if array.dtype == bool:
        return np.flatnonzero(array)
    return int(array.item()) if array.size == 1 and array.item() % 1 == 0 else array.ravel()


def _endings(arrays: dict[str, NDArray[Any]], n_states: int) -> NDArray[Any] | None:
    if "terminal" not in arrays:
        return None
    array = arrays["terminal"].ravel()
    # No list of endings names every state, so an entry for each is a mask.
    if len(array) == n_states and np.isin(array, (0, 1)).all():
        return np.flatnonzero(array)
    return array.astype(int) if array.dtype != bool and not (array % 1).any() else array


def _read(path: Path, others: tuple[str, ...]) -> dict[str, NDArray[Any]]:
    """P, or Q as QuantEcon calls it, and those of the `others` that are there."""
    try:
        with zipfile.ZipFile(path) as archive:
            files = {name.removesuffix(".npy"): name for name in archive.namelist()}
            # A name in other letter case will do, unless the exact one is there too.
            spelt = {name.lower(): name for name in files}
            wanted = ("P" if "P" in files or ("p" in files and "Q" not in files) else "Q", *others)
            found = {n: n if n in files else spelt[n.lower()] for n in wanted if n.lower() in spelt}
            if not {wanted[0], "R"} <= set(found):
                raise InputError(f"it needs arrays P and R, and has {', '.join(files) or 'none'}.")
            if unused := [name for name in files if name not in found.values()]:
                logger.warning(f"{path}: these arrays are not used: {', '.join(unused)}.")
            return {name: _array(archive, files[member]) for name, member in found.items()}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}.") from None
    except Exception as error:  # Damage shows as any of a dozen errors, from zlib to tokenize.
        raise InputError(
            f"cannot read it as arrays of numbers: {error}. Save it with np.savez(file, P=P, R=R)."
        ) from None


def _array(archive: zipfile.ZipFile, member: str) -> NDArray[Any]:
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, kind = np.lib.format.read_array_header_1_0(file)
        if kind.kind not in "fiub":
            raise InputError(f"{member} must hold plain numbers. Pickled objects are never loaded.")
        limits.check_memory(20 * math.prod(shape), f"an array of shape {shape}")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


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
