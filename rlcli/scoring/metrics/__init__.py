"""The numbers that describe a seed. Tables, verdicts, `select` and figures all walk this list."""

from collections.abc import Mapping

from rlcli.scoring.metrics import effort, greedy, regret, returns, values, work
from rlcli.scoring.metrics.metered import metered
from rlcli.scoring.metrics.metric import CurveKind, Metric

_LISTED = (
    returns.train_return,
    returns.final_return,
    greedy.greedy_return,
    greedy.greedy_success,
    greedy.value_gap,
    effort.steps,
    effort.failures,
    effort.steps_to_optimal,
    greedy.shaped_return,
    greedy.train_start_return,
    greedy.train_start_success,
    greedy.episode_std,
    values.rms_error,
    returns.total_reward,
    effort.episodes,
    regret.regret,
    regret.best_action,
    values.q_error,
    values.q_rms_error,
    values.start_error,
    returns.train_gain,
    greedy.greedy_gain,
    work.rounds,
    work.backups,
    work.seconds,
)
METRICS = {metric.name: metric for metric in _LISTED}
# These are in every summary, as null where they do not apply.
ALWAYS_LISTED = tuple(METRICS)[:7]


def with_own(own: Mapping[str, bool]) -> dict[str, Metric]:
    """The metrics of a run whose agent has these meters, each with whether higher is better."""
    return METRICS | {name: metered(name, n, own[name]) for n, name in enumerate(own)}


def curves_of(metrics: Mapping[str, Metric]) -> dict[str, CurveKind]:
    kinds = [metric.curve for metric in metrics.values() if metric.curve]
    return {kind.name: kind for kind in (*kinds, values.TD_ERROR)}
