"""What `train`, `compare` and `sweep` do with their options."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import rlcli
from rlcli.cli.options import refuse_curve_in_json
from rlcli.cli.outcome import present, working
from rlcli.errors import InputError


def start_or_resume(
    verb: Callable[..., Any],
    sources: Sequence[object],
    settings: dict[str, Any],
    out: Path | None,
    workers: int | None,
    cluster: str | None,
    resume: Path | None,
    curve: str | None,
    as_json: bool,
) -> None:
    refuse_curve_in_json(curve, as_json)
    if resume and (any(sources) or settings or out):
        raise InputError(
            "--resume finishes a run as it was set up, so it takes no config, settings or --out."
        )
    with working() as progress:
        how: dict[str, Any] = {"workers": workers, "cluster": cluster, "progress": progress}
        if resume:
            result = rlcli.resume(resume, **how)
        else:
            result = verb(*sources, out=out, **how, **settings)
    present(result, as_json, curve)
