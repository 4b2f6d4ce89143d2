"""A saved run, read back. Arrays are mapped from disk, so a huge run opens at once."""

import threading
import zipfile
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.budget import UNLIMITED, Budget, Clock
from rlcli.errors import InputError, some_of, unknown
from rlcli.mdp.instances import stacked
from rlcli.mdp.model import MDP, Floats, Ints
from rlcli.mdp.names import Labels, Names
from rlcli.mdp.paths import with_names
from rlcli.mdp.policy import UNSAID, Policy
from rlcli.scoring.history import Curve, History
from rlcli.scoring.metrics import curves_of, with_own, work
from rlcli.scoring.metrics.metric import CurveKind, Metric
from rlcli.shown import Shown
from rlcli.store.folders import damaged
from rlcli.store.manifest import Kind, Manifest
from rlcli.store.summaries import Metrics, RunSummary
from rlcli.wording import name_of, number

MODEL = "model.npz"

# NumPy reads an array's header with `ast`, which raises SystemError in Python 3.11.7 if garbage is
# collected while two threads are in it.
_one_reader = threading.Lock()


@dataclass(frozen=True, eq=False, repr=False)
class Run(Shown):
    """The results of every seed of one experiment."""

    path: Path
    manifest: Manifest
    summary: RunSummary  # what --json prints
    scores: NDArray[Any]  # a record for each seed: `run.scores["final_return"]`

    def __repr__(self) -> str:
        seeds = f", {len(self.scores):,} seeds" if len(self.scores) > 1 else ""
        if diverged := self.summary.get("diverged"):
            seeds += f", {len(diverged):,} diverged"
        return f"<Run {self.path}: {self.title}{seeds}{headline(self.metrics)}>"

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def kind(self) -> Kind:
        return self.manifest["kind"]

    @property
    def title(self) -> str:
        return self.manifest["title"]

    @property
    def predicts(self) -> bool:
        """Whether it learned the values of a given policy, not a policy."""
        return self.manifest["predicts"]

    @property
    def solves(self) -> bool:
        """Whether a solver made it. It then has one seed, and rounds in place of episodes."""
        return self.kind == "solve"

    @property
    def has_model(self) -> bool:
        return self.manifest["exact"]

    @property
    def is_stochastic(self) -> bool:
        """Whether one policy can take different paths."""
        return self.manifest["stochastic"] or not self.policy_of(self.position_of(None)).is_plain

    @property
    def live_because(self) -> str | None:
        return self.manifest.get("live_because")

    @property
    def fingerprint(self) -> str:
        """Equal for runs whose returns can be compared."""
        return self.manifest["fingerprint"]

    def code_of(self, key: str) -> dict[str, str]:
        """A checksum for each of the user's files behind its "algorithm" or its "env"."""
        return dict(self.manifest.get("code", {}).get(key, {}).get("checksums", {}))

    @property
    def budget(self) -> Budget:
        lengths = (self.settings.get(unit, UNLIMITED) for unit in ("episodes", "steps"))
        return Budget(self.settings["max_steps"], *lengths)

    @property
    def clock(self) -> Clock:
        return Clock(*self.manifest["clock"])

    @property
    def is_continuing(self) -> bool:
        """Whether its task never ends."""
        return self.manifest.get("continuing", False)

    @property
    def is_drawn(self) -> bool:
        """Whether each seed had its own instance of the problem."""
        return self.manifest.get("drawn", False)

    @property
    def usual_share(self) -> float:
        """The share of the seeds that have the commonest path."""
        return self.manifest["usual_share"]

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.manifest["settings"])

    @property
    def trains_from_its_start(self) -> bool:
        """Whether training episodes are known to begin where its policies are scored from."""
        return not (self.settings.get("starts") or self.settings.get("exploring_starts"))

    @property
    def discount(self) -> float | None:
        """The γ that it was scored at. None under the average objective."""
        return None if self.settings.get("objective") == "average" else self.settings["gamma"]

    @property
    def scoring_steps(self) -> int:
        """The limit within which its greedy policies were scored."""
        return int(self.settings.get("eval_max_steps") or self.settings["max_steps"])

    @property
    def algorithm(self) -> str:
        """Its name, or a plug-in's class."""
        return name_of(self.settings["algorithm"]).rpartition(":")[2]

    @property
    def label(self) -> str:
        return str(self.summary.get("label", self.manifest["label"]))

    def named(self, label: str) -> "Run":
        return replace(self, summary=self.summary | {"label": label})

    @property
    def metrics(self) -> Metrics:
        return dict(self.summary["metrics"])

    @property
    def seeds(self) -> Ints:
        return np.asarray(self.scores["seed"])

    @cached_property
    def names(self) -> Names:
        return Names.from_plain(self.manifest["names"])

    @property
    def all_actions(self) -> Labels:
        """Of a solver's problem. In `names`, a given policy may have taken their place."""
        return Labels.from_plain(self.manifest["actions"])

    @property
    def q_tables(self) -> Floats:
        """[seed, state, action]"""
        return self.array("q_tables")

    @property
    def policies(self) -> Floats:
        """[seed, state, action]: the chances of the policy that is scored."""
        return self.policy_of(slice(None)).chances

    def policy_of(self, positions: int | slice) -> Policy:
        """The agent's own if it has one, and otherwise the greedy one of its table."""
        which = slice(positions, positions + 1) if isinstance(positions, int) else positions
        if self.has("policies"):
            return Policy(self.array("policies")[which], len(self.names.actions))
        greedy = Policy.greedy(self.q_tables[which])
        if self.kind == "fit":  # It says nothing of states that its log never acted from.
            return Policy(np.where(self.visits[which] > 0, greedy.table, UNSAID), greedy.n_actions)
        return greedy

    @property
    def visits(self) -> Ints:
        """[seed, state]: the actions taken from each state in training. A solver's are 0 or 1."""
        return self.array("visits")

    @property
    def returns(self) -> Floats:
        """[seed, episode]. Under a step budget, NaN fills the rows of seeds with fewer episodes."""
        return self._by_episode("reward")

    @property
    def lengths(self) -> NDArray[Any]:
        return self._by_episode("length")

    @property
    def td_errors(self) -> NDArray[Any]:
        """[seed, episode]: the mean absolute TD error."""
        return self._by_episode("td_error")

    @property
    def own_metrics(self) -> dict[str, bool]:
        """A plug-in's meters, each with whether higher is better."""
        return self.manifest.get("own_metrics", {})

    @cached_property
    def declared(self) -> dict[str, Metric]:
        """Every metric that a run can have, and those of its own agent."""
        return with_own(self.own_metrics)

    @property
    def curve_kinds(self) -> dict[str, CurveKind]:
        """The curves of the metrics that it has. One whose data was not recorded gives None."""
        needs = {each.curve.name: name for name, each in self.declared.items() if each.curve}
        if self.solves:
            return {kind.name: kind for kind in work.CURVES}
        from_episodes = ("total_reward", "episodes", "td_error")
        return {
            name: kind
            for name, kind in curves_of(self.declared).items()
            if name in from_episodes or needs[name] in (self.scores.dtype.names or ())
        }

    def curve(self, name: str, seeds: int | None = None) -> Curve:
        """Its `.values[seed, point]` at each `.time`, for all seeds or the first few."""
        if name not in curves_of(self.declared):
            raise unknown("curve", name, curves_of(self.declared))
        history, kinds = self.history(seeds), self.curve_kinds
        curve = kinds[name].of(history) if name in kinds else None
        if curve is None:
            others = [each for each in kinds if kinds[each].of(self.history(1))]
            raise InputError(f"{self.path} has no {name} curve. It has: {', '.join(others)}.")
        return curve

    def history(self, seeds: int | None = None) -> History:
        if self.solves:
            return History.of_rounds(self.array("rounds"), self.scores, self.settings["gamma"])
        episodes, totals = self._mapped_episodes(), self.scores[:seeds]

        def recorded(name: str) -> NDArray[Any] | None:
            return self.array(name)[:seeds] if self.has(name) else None

        return History(
            self.clock,
            self.is_continuing,
            totals,
            episodes.reshape(-1)[: totals["episodes"].sum()],
            recorded("points"),
            recorded("metered"),
            self.array("checkpoints")[:seeds],
            recorded("rms_errors"),
            recorded("snapshots"),
            cache(lambda: self.model(slice(seeds))),
            self.discount,
            self._best_return(seeds),
            np.arange(len(totals)) if self.is_drawn else None,
            self.optimal("greedy_gain") if "baselines" in self.summary else None,
        )

    def _best_return(self, seeds: int | None) -> float | None:
        best = self.manifest.get("best_return")
        if best is None or not self.is_drawn:
            return best
        return float(self.array("references")[:seeds]["training"]["greedy_return"].mean())

    def baseline(self, policy: str, metric: str) -> Floats:
        """[seed]: what the "optimal" or the "random" policy scores. NaN where that is not known."""
        baselines: Any = self.summary["baselines"]
        mean = (baselines.get(policy) or {}).get(metric)
        if mean is not None and self.is_drawn:
            return np.array(self.array("references")[policy][metric])
        return np.full(len(self.scores), np.nan if mean is None else mean)

    def optimal(self, metric: str) -> float | None:
        """The best score that any policy can have, where that is known."""
        best = self.summary["baselines"].get("optimal") or {}
        return best.get(metric)

    def episodes_of(self, position: int) -> NDArray[Any]:
        """One seed's episodes, with the fields reward, length and td_error."""
        if self._episodes.ndim == 2:
            return np.asarray(self._episodes[position])
        return self._episodes[self._episode_starts[position] : self._episode_starts[position + 1]]

    def greedy_path(self, position: int) -> dict[str, Any]:
        return with_names(self.array("paths")[position], self.names)

    def position_of(self, seed: int | None) -> int:
        """Where a seed lies in the arrays. For None, the first seed with the commonest path."""
        if seed is None:
            return int(self.manifest["usual"])
        if not (found := np.flatnonzero(self.seeds == min(seed, 2**63 - 1))).size:
            raise InputError(
                f"seed {seed} is not in {self.path}, whose seeds are {some_of(self.seeds)}."
            )
        return int(found[0])

    def has(self, name: str) -> bool:
        return (self.path / f"{name}.npy").exists()

    def array(self, name: str) -> NDArray[Any]:
        return load_array(self.path / f"{name}.npy")

    def model(self, positions: int | slice | None = None) -> MDP | None:
        """The model that the run was scored on.

        Where each seed had its own, it is that of the seed at this position, by default the one
        that `show-path` shows. For a slice it is a stack of theirs.
        """
        example = self._saved_model()
        if example is None or not self.is_drawn:
            return example
        which = self.position_of(None) if positions is None else positions
        saved = self.array("instances")[which if isinstance(which, slice) else [which]]
        return stacked(example, {name: saved[name] for name in saved.dtype.names or ()})

    def _saved_model(self) -> MDP | None:
        if not self.manifest["exact"]:
            return None
        try:
            with _one_reader, np.load(self.path / MODEL, allow_pickle=False) as saved:
                arrays = dict(saved)
            return MDP(self.names, **arrays)
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise damaged(self.path / MODEL, str(error)) from None

    @cached_property
    def _episodes(self) -> NDArray[Any]:
        """Keeping them keeps their file open, so what is done for every cell must not use this."""
        return self._mapped_episodes()

    def _mapped_episodes(self) -> NDArray[Any]:
        if self.kind == "fit":
            raise InputError(f"{self.path} was fitted to a log, so it has no training episodes.")
        if self.solves:
            raise InputError(f"{self.path} was solved, so it has no training episodes.")
        return self.array("episodes")

    @cached_property
    def _episode_starts(self) -> Ints:
        return np.append(0, np.cumsum(self.scores["episodes"]))

    def _by_episode(self, field: str) -> NDArray[Any]:
        if self._episodes.ndim == 2:
            return self._episodes[field]
        counts = self.scores["episodes"]
        padded = np.full((len(counts), counts.max()), np.nan)
        padded[np.arange(counts.max()) < counts[:, None]] = self._episodes[field]
        return padded


@dataclass(frozen=True, eq=False, repr=False)
class UnfinishedRun(Run):
    """The finished seeds of a run that was stopped. It has their arrays, and no summary."""

    done: NDArray[np.bool_]  # for each seed that was asked for
    episodes: NDArray[Any] | None  # under a step budget, where they are not yet in their file

    def __repr__(self) -> str:
        seeds = f"{len(self.scores)} of {len(self.done)} seeds"
        return f"<UnfinishedRun {self.path}: {self.title}, {seeds}>"

    def _repr_html_(self) -> None:
        """With no summary to show, a notebook falls back on `repr`."""

    @property
    def metrics(self) -> Metrics:
        raise InputError(f"{self.path} is unfinished, so it has no summary. Use its `scores`.")

    def array(self, name: str) -> NDArray[Any]:
        if name == "episodes" and self.episodes is not None:
            return self.episodes
        return np.asarray(super().array(name)[self.done])


def headline(metrics: Metrics) -> str:
    """The mean of the main metric, for the end of a `repr`."""
    for name in ("rms_error", "greedy_gain", "greedy_return"):
        if stats := metrics.get(name):
            return f", {name} {number(stats['mean'])}"
    return ""


def load_array(path: Path, mapped: bool = True) -> NDArray[Any]:
    try:
        with _one_reader:
            return np.asarray(np.load(path, mmap_mode="r" if mapped else None, allow_pickle=False))
    except OSError as error:
        raise damaged(path, str(error.strerror)) from None
    except (ValueError, EOFError, SyntaxError, TokenError):
        raise damaged(path, "not a whole NumPy array") from None
