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
from rlcli.model.mdp import Flags, Ints
from rlcli.model.names import Names
from rlcli.model.paths import END, FAILURE, GOAL, LIMIT, new_paths

Actor = Callable[[int, Flags | None], int]

_LONGEST_PATH = 1000
_MOST_FIXED_RULES = 16


def random_actor(actions: int, seed: int) -> Actor:
    rng = np.random.default_rng(seed)
    return lambda _, mask: (
        int(rng.random() * actions) if mask is None else rng.choice(np.flatnonzero(mask))
    )


def policy_actor(policy: Ints, names: Names, seed: int | None) -> Actor:
    """Where the policy is silent: with a seed, a random action, and without, an error.

    A mask may rule out its action in a state that training never saw. All values are equal there.
    """
    actions, otherwise = policy.tolist(), random_actor(len(names.actions), seed or 0)

    def act(row: int, mask: Flags | None) -> int:
        action: int = actions[row]
        if action >= 0:
            return action if mask is None or mask[action] else int(mask.argmax())
        if seed is None:
            raise InputError(
                f"the policy reaches state '{names.rows[row]}', and gives no action there."
            )
        return otherwise(row, mask)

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


def pooled_baselines(samples: NDArray[Any], live: LiveEnv, has_goal: bool) -> dict[str, Any]:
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
