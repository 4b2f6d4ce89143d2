"""`rlcli list` and `rlcli init`"""

from pathlib import Path
from typing import Any

from rlcli.agents.registry import FAMILIES, SOLVERS, Algorithm
from rlcli.config.files import files_seen_from
from rlcli.config.layers import layer, resolve
from rlcli.config.starter import starter_config
from rlcli.envs.registry import TOPICS, built_in
from rlcli.formats.files import refuse_existing, write_atomically
from rlcli.jobs.preparation import JobBuilder
from rlcli.options import declared

_SOLVING = "Dynamic programming: these read the model, and take no steps"


def environments() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "topic": topic,
            "description": str(built_in(name).__doc__).partition("\n")[0],
            "options": {option: each.default for option, each in declared(built_in(name)).items()},
        }
        for topic, names in TOPICS.items()
        for name in names
    ]


def algorithms() -> list[dict[str, Any]]:
    return [
        {
            "name": each.name,
            "description": each.summary,
            "family": family,
            "predicts": each.predicts,
            "options": each.defaults(),
        }
        for family, names in (FAMILIES | {_SOLVING: SOLVERS}).items()
        for each in map(Algorithm, names)
    ]


def init(env: str, file: Path, force: bool = False) -> None:
    """Write a commented config that holds the environment's preset."""
    refuse_existing(file, force)
    settings = JobBuilder().draft(resolve(layer({"env": env}))).settings
    write_atomically(file, starter_config(files_seen_from(file.parent, settings)).encode())
