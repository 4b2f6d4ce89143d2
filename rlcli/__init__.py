"""Tabular reinforcement learning experiments, beside the exact optimum."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from rlcli.api.compare import compare as compare
    from rlcli.api.evaluate import evaluate as evaluate
    from rlcli.api.export import export as export
    from rlcli.api.fit import fit as fit
    from rlcli.api.model import model as model
    from rlcli.api.resume import resume as resume
    from rlcli.api.solve import solve as solve
    from rlcli.api.sweep import sweep as sweep
    from rlcli.api.trace import trace as trace
    from rlcli.api.train import train as train
    from rlcli.errors import InputError as InputError
    from rlcli.errors import RunFailed as RunFailed
    from rlcli.store.groups import load_run as load_run
    from rlcli.views.report.folder import report as report

_VERBS = ("train", "compare", "solve", "evaluate", "sweep", "trace", "fit", "export", "resume")
_HOMES = {verb: f"api.{verb}" for verb in _VERBS} | {
    "report": "views.report.folder",
    "model": "api.model",
    "load_run": "store.groups",
    "InputError": "errors",
    "RunFailed": "errors",
}
_COUNTED = dict.fromkeys(("train", "compare", "sweep", "resume"), "seeds") | {"solve": "states"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that `rlcli --help` does not wait for Numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'rlcli' has no attribute {name!r}")
    found = getattr(import_module(f"rlcli.{_HOMES[name]}"), name)
    if name in _COUNTED and _is_in_notebook():  # There, they show their progress.
        return import_module("rlcli.views.notebook.progress").watched(found, _COUNTED[name])
    return found


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def __dir__() -> list[str]:
    """For completion with the Tab key."""
    return [*__all__, "__version__"]
