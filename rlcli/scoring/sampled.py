"""Scoring a policy by playing it, where there is no model."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.live import Simulator
from rlcli.engine.streams import EVALUATION, WORLD
from rlcli.envs.gym.generators import seed_environment
from rlcli.envs.gym.global_random import borrowed_globals
from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.gym.simulators import GymSimulator, as_task, reset_seed, simulate
from rlcli.errors import InputError
from rlcli.mdp.model import Flags
from rlcli.mdp.names import Names
from rlcli.mdp.paths import END, FAILURE, GOAL, LIMIT, new_paths
from rlcli.mdp.policy import UNSAID, Policy
from rlcli.scoring.facts import Baselines

Actor = Callable[[int, Flags | None], int]

_LONGEST_PATH = 1000
_MOST_FIXED_RULES = 16


def random_actor(actions: int, seed: int) -> Actor:
    rng = np.random.default_rng(seed)
    return lambda _, mask: (
        int(rng.random() * actions) if mask is None else rng.choice(np.flatnonzero(mask))
    )


def policy_actor(policy: Policy, names: Names, seed: int, may_be_silent: bool = False) -> Actor:
    """Where the policy is silent: a random action if it may be, and otherwise an error.

    A mask may rule out its action in a state that training never saw. All values are equal there.
    """
    choices, otherwise = policy.choices[0].tolist(), random_actor(len(names.actions), seed)
    rng = np.random.default_rng([seed, EVALUATION])

    def act(row: int, mask: Flags | None) -> int:
        action: int = choices[row]
        if action == UNSAID:
            if may_be_silent:
                return otherwise(row, mask)
            raise InputError(
                f"the policy reaches state '{names.rows[row]}', and gives no action there."
            )
        if not policy.is_plain:
            sums = np.cumsum(policy.table[0, row] * (1 if mask is None else mask))
            if sums[-1] > 0:
                return int(sums.searchsorted(rng.random() * sums[-1], "right"))
        return action if mask is None or mask[action] else int(mask.argmax())

    return act


class Sampler:
    def __init__(self, live: LiveEnv, max_steps: int, gym: GymSimulator | None = None) -> None:
        self._live, self._max_steps = live, max_steps
        self._gym = gym or GymSimulator(live)
        self.path = new_paths(1, min(max_steps, _LONGEST_PATH))

    @borrowed_globals()
    def score(self, actor: Actor, seed: int, episodes: int) -> dict[str, float]:
        """On the problem that the seed trained on, with randomness that training never used.

        `reset(seed=...)` may draw a new problem, so it gets training's seed, and only then are the
        generators seeded anew. `path` is then the first episode's.
        """
        simulate(self._live, self._gym, reset_seed(seed, WORLD)).reset()
        fresh = reset_seed(seed, EVALUATION)
        seed_environment(self._gym.env, fresh, own_too=True)
        simulator = as_task(self._live, self._gym, fresh)
        return self._means(
            self._episode(simulator, actor, number == 0) for number in range(episodes)
        )

    @borrowed_globals()
    def replay(self, actor: Actor, reset_seeds: Iterable[int]) -> dict[str, float]:
        """One episode from each `reset(seed=...)`."""
        episodes = [
            self._episode(simulate(self._live, self._gym, seed), actor) for seed in reset_seeds
        ]
        return self._means(episodes) | {
            "episode_std": float(np.std([each[0] for each in episodes]))
        }

    def baselines(self, seed: int, episodes: int) -> NDArray[Any]:
        """A seed's share of the sampling for the random policy, then for each fixed rule."""
        actions = len(self._live.names.actions)
        rules = actions if actions <= _MOST_FIXED_RULES and not self._live.action_mask else 0
        scores = [self.score(random_actor(actions, seed), seed, -(-episodes // 5))]
        scores += [self.score(lambda *_, a=a: a, seed, -(-episodes // 20)) for a in range(rules)]
        return np.array(
            [tuple(each.values()) for each in scores], [(name, float) for name in scores[0]]
        )

    def _means(self, episodes: Iterable[tuple[float, float, int]]) -> dict[str, float]:
        returns, shaped, ends = np.array(list(episodes), float).T
        scores = {
            "greedy_return": returns.mean(),
            "greedy_success": (ends == GOAL).mean() if self._gym.marks_success else np.nan,
            "unfinished": (ends == LIMIT).mean(),
        }
        return scores | ({} if self._live.shaping is None else {"shaped_return": shaped.mean()})

    def _episode(
        self, simulator: Simulator, actor: Actor, keep: bool = False
    ) -> tuple[float, float, int]:
        row = simulator.reset()
        states = [self._gym.state]
        actions: list[int] = []
        earned, shaped = 0.0, 0.0
        for _ in range(self._max_steps):
            action = actor(row, simulator.mask)
            row, reward, signal, terminated, truncated, success, failure = simulator.step(action)
            earned, shaped = earned + float(reward), shaped + float(signal)
            if keep and len(actions) <= _LONGEST_PATH:
                states.append(self._gym.state)
                actions.append(action)
            if terminated or truncated:
                break
        end = GOAL if success else LIMIT if not terminated else FAILURE if failure else END
        if keep:
            steps = min(len(actions), _LONGEST_PATH)
            self.path = new_paths(1, self.path["actions"].shape[1])
            self.path["steps"], self.path["end"] = steps, end if steps == len(actions) else LIMIT
            self.path["states"][0, : steps + 1] = states[: steps + 1]
            self.path["actions"][0, :steps] = actions[:steps]
        return earned, shaped, end


def pooled_baselines(samples: NDArray[Any], live: LiveEnv, has_goal: bool) -> Baselines:
    """`samples` is [seed, rule], from `Sampler.baselines`."""
    names = [name for name in samples.dtype.names or () if name != "unfinished"]
    rules = [
        {name: float(np.nan_to_num(rule[name]).mean()) for name in names}
        | ({} if has_goal else {"greedy_success": None})
        for rule in samples.T
    ]
    fixed: list[dict[str, Any]] = [
        {"action": action, **rule}
        for action, rule in zip(live.names.actions, rules[1:], strict=False)
    ]
    best_fixed = max(fixed, key=lambda rule: rule["greedy_return"], default=None)
    return {
        "optimal": {"greedy_return": None, "greedy_success": None},
        "random": rules[0],
        "fixed": best_fixed,
    }
