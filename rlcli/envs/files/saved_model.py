"""A model that was passed in Python, as a file of arrays and names that a run can keep."""

import io
import json
from pathlib import Path

import numpy as np

from rlcli.errors import InputError, located
from rlcli.mdp.model import MDP, PER_OUTCOME, from_arrays
from rlcli.mdp.names import Names

SUFFIX = ".mdp"


def as_bytes(mdp: MDP) -> bytes:
    arrays = mdp.arrays()
    if mdp.earlier or arrays.keys() - {"first", "start", *PER_OUTCOME}:
        raise InputError(
            "this model has hidden states, a horizon, shaping or two phases. Pass what it was made "
            "from, with those settings."
        )
    names = np.frombuffer(json.dumps(mdp.names.plain()).encode(), np.uint8)
    file = io.BytesIO()
    np.savez(file, names=names, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def saved_model(path: Path) -> MDP:
    with located(path):
        try:
            with np.load(path, allow_pickle=False) as saved:
                columns = {name: saved[name] for name in PER_OUTCOME if name in saved}
                names = Names.from_plain(json.loads(saved["names"].tobytes()))
                counts = np.diff(saved["first"]).reshape(len(names.states), len(names.actions))
                pair = np.repeat(np.arange(counts.size), counts.ravel())
                return from_arrays(names, saved["start"].reshape(len(counts)), pair, **columns)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"cannot read it: {error.strerror or error}.") from None
        except Exception:
            raise InputError("it is damaged, or is not a model that rlcli saved.") from None
