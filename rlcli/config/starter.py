"""The commented config that `rlcli init` writes."""

from rlcli.config.schema import Config
from rlcli.formats.yaml_files import dump_yaml

_COMMENTS = {
    "env": "see `rlcli list envs`; or a map, a model or a Gymnasium id",
    "algorithm": "see `rlcli list algorithms`",
    "alpha": "step size: how far each update moves a value",
    "gamma": "discount: how much later rewards count",
    "epsilon": "chance of a random action while learning",
    "episodes": "for each seed; or give `steps`",
    "steps": "for each seed; or give `episodes`",
    "max_steps": "cuts an episode short",
    "seeds": "a count, or a list such as [3, 7, 42]",
    "initial_q": "start high to encourage exploring",
}
_MORE = """
# alpha and epsilon take a number or a schedule, such as:
# epsilon: {schedule: linear, start: 1.0, end: 0.05, fraction: 0.5}

# To tune settings, add a grid and use `rlcli sweep`:
# sweep: {alpha: [0.1, 0.3, 0.5], epsilon: [0.05, 0.1, 0.2]}
"""


def starter_config(settings: dict[str, object]) -> str:
    lines = []
    for key, value in settings.items():
        written = dump_yaml({key: value}).rstrip()
        comment = _COMMENTS.get(key) or Config.model_fields[key].description
        fits = len(written) < 21 and "\n" not in written
        lines.append(f"{written:<21}# {comment}" if fits else f"# {comment}\n{written}")
    return "\n".join(lines) + "\n" + _MORE
