"""A number that an agent records for itself."""

from rlcli.mdp.model import Floats
from rlcli.scoring.history import Curve, History, mean_of_known
from rlcli.scoring.metrics.metric import CurveKind, Metric, Trained


def metered(name: str, place: int, higher_is_better: bool) -> Metric:
    label = name.replace("_", " ")

    def score(seeds: Trained) -> Floats:
        """The mean of its curve over the last tenth of training."""
        history = seeds.history
        assert history.metered is not None
        is_late = history.clock.points > 0.9 * history.clock.total
        return mean_of_known(history.metered[:, is_late, place].copy(order="C"), axis=1)

    def curve(history: History) -> Curve | None:
        assert history.metered is not None
        return history.over_stretches(history.metered[:, :, place], label)

    kind = CurveKind(name, label, "The mean of what the agent recorded in each stretch.", curve)
    return Metric(name, label, "learning", score, higher_is_better, curve=kind)
