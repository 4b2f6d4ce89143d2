"""Which environments are equations that can be compiled, and when a setting rules that out."""

from dataclasses import replace

from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.physics.twins import has_twin, lacking


def compiled_if_possible(live: LiveEnv) -> LiveEnv | None:
    """None for an environment that is neither a user's world nor has a twin."""
    source = live.source
    if has_twin(source.spec):
        if lacks := lacking(source.spec, dict(source.options)):
            return live.because(f"its compiled twin has no {lacks}")
    elif not live.is_world:
        return None
    return replace(live, has_equations=True, reason="its states are continuous")
