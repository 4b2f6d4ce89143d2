"""What the rest of rlcli knows of an environment."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcli.errors import InputError
from rlcli.mdp.instances import Draw
from rlcli.mdp.model import MDP, Flags, Floats
from rlcli.mdp.names import Labels, Names

if TYPE_CHECKING:
    from rlcli.envs.gym.live import LiveEnv
    from rlcli.plugins.code import UserCode


@dataclass(frozen=True, eq=False)
class Problem:
    """A model, or where there is none a live environment."""

    mdp: MDP | None = None
    live: "LiveEnv | None" = None
    limit: int | None = None  # its usual limit on an episode's steps: the default `max_steps`
    decided: dict[str, Any] = field(default_factory=dict)  # options to save, such as a drawn map
    draw: Draw | None = None  # if each seed has its own instance. Then `mdp` is that of seed 0.
    code: "UserCode | None" = None  # the user's Python that makes it
    unfolded: "LiveEnv | None" = None  # the environment that `mdp` was unfolded from
    own_limit: int | None = None  # the step at which that truncates by itself, whatever is set
    models_limit: bool = False  # whether `mdp` counts the steps, and earns nothing past `limit`
    hidden: Labels | None = None  # a name for each state of `mdp`, if some share an observation
    behaviour: "Behaviour | None" = None  # in off-policy prediction

    def for_seed(self, seed: int) -> "Problem":
        """The one instance that this seed meets."""
        return replace(self, mdp=self.draw(np.array([seed])), draw=None) if self.draw else self

    def capped(self, steps: int) -> int:
        """A limit on an episode's steps, shortened to where the environment cuts it anyway."""
        return min(steps, self.own_limit or steps)

    def require_one_instance(self, what_differs: str) -> None:
        if self.draw:
            raise InputError(
                f"each seed draws its own instance of this environment, and {what_differs} would "
                "differ. Fix one, as with --set env.instance=0."
            )

    @property
    def names(self) -> Names:
        return self._either.names

    @property
    def allowed(self) -> Flags:
        """[row, action]: the legal actions. Without a model, any action may be."""
        if self.mdp:
            return self.mdp.allowed
        return np.ones((len(self.names.rows), len(self.names.actions)), bool)

    @property
    def is_stepped(self) -> bool:
        """Whether Python takes each step, which is slow."""
        return self.live is not None and not self.live.is_compiled

    @property
    def has_goal(self) -> bool:
        return self._either.has_goal

    def with_hidden_states_named(self) -> "Problem":
        """With its states in place of its observations, as a solution has a value for each."""
        if not (self.hidden and self.mdp):
            return self
        names = Names(self.hidden, self.names.actions, self.names.rows)
        return replace(self, mdp=replace(self.mdp, names=names, origin=None))

    @property
    def _either(self) -> "MDP | LiveEnv":
        either = self.mdp or self.live
        assert either is not None
        return either


@dataclass(frozen=True, eq=False)
class Behaviour:
    """The policy that acts in training, in place of the one whose values are learned."""

    task: Problem  # with no policy in charge
    target: Floats  # [row, action]
    chances: Floats
