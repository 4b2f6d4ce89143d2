"""Tabular reinforcement learning experiments, beside the exact optimum."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from rlcli.errors import InputError as InputError
    from rlcli.errors import RunFailed as RunFailed
    from rlcli.experiments.compare import compare as compare
    from rlcli.experiments.evaluate import evaluate as evaluate
    from rlcli.experiments.export import export as export
    from rlcli.experiments.fit import fit as fit
    from rlcli.experiments.resume import resume as resume
    from rlcli.experiments.solve import solve as solve
    from rlcli.experiments.sweep import sweep as sweep
    from rlcli.experiments.trace import trace as trace
    from rlcli.experiments.train import train as train
    from rlcli.store.groups import load_run as load_run

_VERBS = ("train", "compare", "solve", "evaluate", "sweep", "trace", "fit", "export", "resume")
_HOMES = {verb: f"experiments.{verb}" for verb in _VERBS} | {
    "load_run": "store.groups",
    "InputError": "errors",
    "RunFailed": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that `rlcli --help` does not wait for Numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'rlcli' has no attribute {name!r}")
    return getattr(import_module(f"rlcli.{_HOMES[name]}"), name)
