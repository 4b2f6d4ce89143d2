import math
from typing import NamedTuple, Self

from rlcli.agents import Counts, NonNegative, Planner, Setup, Step, Stream, algorithm


@algorithm(one_step=False)
class UCBVI(NamedTuple):
    """Plans with a bonus for what it has seldom tried.

    Before each episode, solve Q(s, a) = r̂ + c / √n + γ Σ P̂(s′|s, a) max Q(s′, ·), where r̂ and P̂
    come from the pair's n tries. An untried pair pays the highest reward so far and c, for ever.
    Azar, Osband and Munos, "Minimax regret bounds for reinforcement learning" (2017), with c in
    place of their constants, and no cap on Q.
    """

    counts: Counts
    optimist: Planner
    realist: Planner
    bonus: float
    rng: Stream

    @classmethod
    def build(cls, setup: Setup, bonus: NonNegative = 1.0) -> Self:
        counts = Counts.new(setup)
        optimist = Planner.new(setup, counts, setup.new_table())
        return cls(counts, optimist, Planner.new(setup, counts, setup.q), bonus, setup.rng)

    def act(self, state: int) -> int:
        if self.counts.is_time_to_plan():
            self.plan()
        return self.optimist.table.greedy(state, self.rng)

    def learn(self, step: Step) -> None:
        self.counts.add(step)

    def plan(self) -> None:
        counts, optimist = self.counts, self.optimist
        for place in range(counts.places()):
            for action in range(counts.actions()):
                tries = counts.tries(place, action)
                reward = counts.paid(place, action) / tries if tries else counts.totals.highest
                optimist.begin(place, action, reward + self.bonus / math.sqrt(max(tries, 1)))
                optimist.lead_as_counted(place, action)
        optimist.solve(0.01)

    def before_scoring(self) -> None:
        self.realist.solve_as_counted()
