"""A run's config gives the same tables again, unless its release drew other random numbers."""

from contextlib import suppress
from pathlib import Path

from rlcli.envs.problem import Problem
from rlcli.errors import InputError, logger
from rlcli.store import folders


def point_out_other_draws(config_folder: Path, problem: Problem) -> None:
    if problem.mdp and problem.mdp.noise is None and not problem.unfolded:
        return
    with suppress(InputError):  # Most configs lie in no run's folder.
        version = folders.read_manifest(config_folder)["versions"]["rlcli"]
        if version.startswith("0.1."):
            logger.warning(
                f"rlcli {version} trained {config_folder}, and drew this environment's random "
                "numbers in another way. So a seed's results may differ from that run's."
            )
