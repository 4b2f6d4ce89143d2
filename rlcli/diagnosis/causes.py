"""Faults in the problem or its settings that more training would not mend."""

import math

import numpy as np

from rlcli.analysis.curves import MOST_SEEDS
from rlcli.diagnosis.evidence import Evidence, new_note
from rlcli.errors import some_of
from rlcli.mdp.paths import LOOP
from rlcli.scoring.facts import Facts
from rlcli.store.summaries import Note
from rlcli.wording import brief, number

_SEEDS_TO_INSPECT = 100
_AMPLE_STEPS_A_PAIR = 100
_RARELY = 0.002  # a share of the episodes


def _diverged(evidence: Evidence) -> Note | None:
    seeds = evidence.run.seeds[evidence.run.scores["diverged"]]
    if not len(seeds):
        return None
    message = (
        f"Values diverged in {evidence.seeds(len(seeds))} ({some_of(seeds)}), so their scores mean "
        "little."
    )
    if not (alpha := evidence.first_alpha):
        return new_note("diverged", message)
    advice = "Smaller steps may keep them stable."
    if evidence.is_plug_in:
        advice += f" If not, check the target that {evidence.run.algorithm} computes."
    return new_note("diverged", f"{message} {advice}", alpha=alpha / 10)


def _never_updated(evidence: Evidence) -> Note | None:
    """A user's algorithm that met rewards, and left its table as it was."""
    run = evidence.run
    if not evidence.is_plug_in or run.has("policies") or not run.scores["rewarded"][0]:
        return None
    values = run.q_tables[0][np.isfinite(run.q_tables[0])]
    if not (evidence.unlearned and values.min() == values.max()):
        return None
    message = f"The table never changed. Check that {run.algorithm} updates it, as with q.update."
    return new_note("never_updated", message)


def unreachable(facts: Facts, max_steps: int, horizon: int | None) -> Note | None:
    """This needs no run, so it is also said before training begins."""
    if not (steps := facts.steps_to_goal):
        return None
    if math.isinf(steps) and horizon:
        message = f"The goal cannot be reached within the horizon of {horizon:,} steps."
        return new_note("unreachable", message, horizon=4 * horizon)
    if math.isinf(steps):
        return new_note(
            "unreachable",
            "The goal cannot be reached: no moves lead to it from the start. Check the map or "
            "model.",
        )
    message = (
        f"The goal is out of reach: it takes at least {steps:,.0f} steps, and episodes are cut at "
        f"{max_steps:,}."
    )
    return new_note("unreachable", message, max_steps=10 * int(steps))


def _unreachable(evidence: Evidence) -> Note | None:
    return unreachable(
        evidence.facts, evidence.run.scoring_steps, evidence.run.settings.get("horizon")
    )


def _too_little_time(evidence: Evidence) -> Note | None:
    """The goal is within reach, but only with great luck."""
    ceiling, optimum = evidence.baselines["optimal"]["greedy_success"], evidence.facts.optimum
    if not (ceiling and optimum and ceiling < 0.05 and optimum["unfinished"] > 0.5):
        return None
    if evidence.cuts_itself:
        return None
    limit = evidence.run.scoring_steps
    message = (
        f"Episodes are cut at {limit:,} steps, and in so few no policy often reaches the goal."
    )
    return new_note("max_steps", message, max_steps=10 * limit)


def _hacked(evidence: Evidence) -> Note | None:
    """The agent collects more of the bonus than a random policy, and does the task no better."""
    random, shaped = evidence.baselines["random"], evidence.mean("shaped_return")
    task = "greedy_return" if random["greedy_success"] is None else "greedy_success"
    if random.get("shaped_return") is None or random[task] is None:
        return None
    bonus = shaped - evidence.mean("greedy_return")
    bonus_at_random = random["shaped_return"] - random["greedy_return"]
    collects_more = shaped > random["shaped_return"] and bonus > bonus_at_random
    before, after = random[task], evidence.mean(task)
    if not (collects_more and after <= before and evidence.unlearned):
        return None
    if task == "greedy_success":
        change = f"success went from {before:.0%} to {after:.0%}"
    else:
        change = f"the task's return went from {number(before)} to {number(after)}"
    message = (
        "The agent learned to collect the bonus, not to do the task: from a random policy to the "
        f"learned one, shaped return rose from {number(random['shaped_return'])} to "
        f"{number(shaped)} while {change}. Drop the bonus, or shape with a potential, which cannot "
        "be farmed."
    )
    return new_note("reward_hacking", message, shaping=None)


def _no_reward(evidence: Evidence) -> Note | None:
    scores = evidence.run.scores
    unpaid = int(((scores["rewarded"] == 0) & (scores["episodes"] > 0)).sum())
    if unpaid < len(scores) / 2 or not evidence.unlearned or "shaping" in evidence.run.settings:
        return None
    message = (
        f"No reward was ever seen in {evidence.seeds(unpaid)}, so there was nothing to learn from."
    )
    if evidence.optimism:
        message += " High first values draw the agent to what it has not tried."
    return new_note("no_reward", message, **evidence.optimism, **evidence.longer(10))


def _never_found(evidence: Evidence) -> Note | None:
    """The goal is so hard to find by chance that training hardly ever did, with time to spare."""
    if not (run := evidence.run).has_model:
        return None
    random, best = evidence.baselines["random"], evidence.baselines["optimal"]
    chance = random["greedy_success"]
    if not chance or chance > _RARELY or not best["greedy_success"] or run.scores["cut"].any():
        return None
    if not evidence.mean("greedy_success") < best["greedy_success"] / 10:
        return None
    halfway = (random["greedy_return"] + best["greedy_return"]) / 2
    if (run.history(MOST_SEEDS).episodes["reward"] > halfway).mean() > _RARELY:
        return None
    message = (
        "Training hardly ever reached the goal, which random play finds once in "
        f"{number(round(1 / chance))} episodes."
    )
    if not evidence.uses("epsilon"):
        return new_note("never_found", message, **evidence.longer(10))
    advice = "It takes a method that seeks out what it has not tried."
    return new_note("never_found", f"{message} {advice}", algorithm="psrl")


def _low_gamma(evidence: Evidence) -> Note | None:
    """Even the policy that is optimal at this γ does the task badly."""
    optimum, best = evidence.facts.optimum, evidence.baselines["optimal"]
    gamma = evidence.run.discount
    if gamma is None or gamma == 1 or not optimum:
        return None
    earns, possible = optimum["greedy_return"], best["greedy_return"]
    success = optimum.get("greedy_success", 1)
    if possible is None:  # On a huge map, all that is known is that the goal is within reach.
        avoids_goal = falls_short = success < 0.01 and optimum["unfinished"] > 0.99
    else:
        avoids_goal = success < (best["greedy_success"] or 0) / 2
        falls_short = possible - earns > (0.05 if avoids_goal else 0.5) * abs(possible)
    if not falls_short or (possible is not None and math.isclose(earns, possible, abs_tol=1e-9)):
        return None
    shortfall = f"earns {number(earns)}, where {number(possible)} is possible"
    if avoids_goal:
        shortfall = f"reaches the goal {success:.0%} of the time"
    message = (
        f"At γ {brief(gamma)} later rewards count for too little: even the exact optimum "
        f"{shortfall}."
    )
    return new_note("low_gamma", message, gamma=evidence.higher_gamma)


def _settled_for_circling(evidence: Evidence) -> Note | None:
    """Most seeds have learned the true value of a loop, and rate the way to the goal below it."""
    run, gamma, optimum = evidence.run, evidence.run.discount, evidence.facts.optimum
    if gamma is None or gamma == 1 or not optimum or optimum["unfinished"] > 0.5:
        return None
    if not evidence.unlearned or run.has("policies") or run.names.observations:
        return None
    if evidence.mean("steps") < _AMPLE_STEPS_A_PAIR * run.q_tables[0].size:
        return None  # Early on, every value is still near that of circling.
    paths = run.array("paths")[:_SEEDS_TO_INSPECT]
    last_states = paths["states"][np.arange(len(paths)), paths["steps"]]
    learned = run.q_tables[np.arange(len(paths)), last_states].max(axis=1)
    for_ever = run.scores["greedy_return"][: len(paths)] / run.scoring_steps / (1 - gamma)
    is_settled = (paths["end"] == LOOP) & (for_ever < 0) & np.isclose(learned, for_ever, 0.05, 0)
    if is_settled.mean() < 0.5:
        return None
    message = (
        f"At γ {brief(gamma)}, going round in circles for ever costs only about "
        f"{number(-for_ever[is_settled].mean())}, and most seeds have settled for that: the way to "
        "the goal looked no better while they explored. At γ 1 circling never pays."
    )
    return new_note("settled_for_circling", message, gamma=1)


def _overshot(evidence: Evidence) -> Note | None:
    """A policy gradient starts from the random policy and climbs, yet this one ended far below."""
    alpha = evidence.first_alpha
    if not (alpha and evidence.has_chances) or evidence.run.settings.get("initial_q"):
        return None
    random, best = (evidence.baselines[name]["greedy_return"] for name in ("random", "optimal"))
    earns = evidence.mean("greedy_return")
    if random is None or best is None or not (evidence.unlearned and earns < 2 * random - best):
        return None
    message = (
        f"Its own policy earns {number(earns)}, and a random one {number(random)}. Large steps can "
        "make a policy so sure of a poor action that it never tries another."
    )
    return new_note("overshot", message, alpha=float(f"{alpha / 100:.2g}"))


def _local_optimum(evidence: Evidence) -> Note | None:
    """A policy gradient that earns more than at random, but by giving up on the goal."""
    alpha, random = evidence.first_alpha, evidence.baselines["random"]
    success = evidence.column("greedy_success")
    if success is None or not (alpha and evidence.has_chances and evidence.unlearned):
        return None
    if not (chance := random["greedy_success"]) or random["greedy_return"] is None:
        return None
    is_stuck = (success < chance / 2) & (evidence.column("greedy_return") > random["greedy_return"])
    if is_stuck.mean() < 0.5:
        return None
    message = (
        f"The policy learned to avoid losses by giving up: in {evidence.seeds(is_stuck.sum())} it "
        "earns more than a random one, but reaches the goal under half as often. A policy "
        "gradient explores only by its own chances, so it seldom leaves such a local optimum."
    )
    if evidence.run.algorithm != "reinforce":
        return new_note("local_optimum", message, alpha=float(f"{alpha / 10:.2g}"))
    advice = "A critic helps, since it blames a loss on the step that caused it."
    return new_note("local_optimum", f"{message} {advice}", algorithm="actor-critic", alpha=0.1)


def _hidden_state(evidence: Evidence) -> Note | None:
    if evidence.facts.confused_row is None or not evidence.unlearned:
        return None
    seen = evidence.run.names.rows[evidence.facts.confused_row]
    message = f"States that need different actions look the same to the agent ('{seen}')."
    advice = "It cannot match the optimum, which sees the true state. Memory may tell them apart."
    history = evidence.run.settings.get("history", 1)
    return new_note("hidden_state", f"{message} {advice}", history=history + 1)


def _unchanged(evidence: Evidence) -> Note | None:
    """A maze that changes at a set step had not yet done so when training ended."""
    change = evidence.facts.changes_after
    if change is None or not (early := int((evidence.run.scores["steps"] <= change).sum())):
        return None
    message = (
        f"Training was over in {evidence.seeds(early)} before the environment changed at step "
        f"{change:,}, and greedy policies are scored on the changed one."
    )
    return new_note("unchanged", message, steps=3 * change)


def _held_out(evidence: Evidence) -> Note | None:
    familiar, fresh = evidence.mean("train_start_success"), evidence.mean("greedy_success")
    if not familiar > fresh + 0.25:
        return None
    message = (
        f"It succeeds {familiar:.0%} of the time from the training starts, and {fresh:.0%} from "
        "the held-out ones. A table knows nothing of states that training rarely passed through."
    )
    wider = {"epsilon": 1} if evidence.uses("epsilon") else {}
    return new_note("held_out", message, **wider, **evidence.longer(4))


# The first that applies is the one reported.
OF_CONTROL = [
    _diverged,
    _never_updated,
    _unreachable,
    _too_little_time,
    _hacked,
    _no_reward,
    _low_gamma,
    _never_found,
    _settled_for_circling,
    _overshot,
    _local_optimum,
    _hidden_state,
    _unchanged,
    _held_out,
]
OF_PREDICTION = [_diverged]
