"""The few settings that work on a log takes."""

from collections.abc import Sequence
from typing import Any

from rlcli.config.layers import Resolved, layer, resolve
from rlcli.errors import InputError
from rlcli.plugins.code import run_files_afresh

# The environment only checks the result, so its preset must not reach the fit. A config always
# names an environment; this one is never loaded.
_DEFAULTS = {"env": "grid", "alpha": 0.1, "gamma": 0.99, "algorithm": "qlearning"}


def log_settings(
    settings: dict[str, Any], usable: Sequence[str], work: str
) -> tuple[Resolved, bool]:
    """The settings over the defaults, and whether they name an environment."""
    run_files_afresh()
    given = layer(settings)
    has_env = any(setting.key in ("env", "env.name") for setting in given)
    for setting in given:
        if setting.head not in usable:
            raise InputError(
                f"{setting.head} plays no part in {work}. It takes {', '.join(usable)}."
            )
        if setting.head in ("env", "action_mask") and not has_env:
            raise InputError(f"{setting.key} needs an environment. Name it with --env.")
    return resolve([*layer(_DEFAULTS), *given]), has_env
