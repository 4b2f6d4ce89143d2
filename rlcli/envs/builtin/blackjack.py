from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product

from rlcli.envs.presets import preset
from rlcli.mdp.model import MDP, Transition, from_transitions, observing
from rlcli.mdp.names import Labels

Hand = tuple[int, bool]  # the total, and whether an ace counts as 11 in it

_CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
_NATURAL = 0  # in place of the dealer's total, for an ace and a ten
_BUST = 22
_VARIABLES = ("total", "dealer", "usable_ace")


@preset(
    alpha={"schedule": "visits", "start": 1, "power": 0.9},
    gamma=1,
    epsilon=0.5,
    episodes=200_000,
    seeds=30,
)
def blackjack() -> MDP:
    """Stick or hit, by the rules of Gymnasium's Blackjack-v1.

    States: (total, dealer's card, usable ace), from a fresh deal. A two-card 21, a natural, has its
        own rule and so its own states. The agent sees it as any other soft 21, as in Gymnasium.
    Actions: stick, hit. The deck is endless, and the dealer sticks on 17 or more.
    Rewards: 1 for a win, 0 for a draw, -1 for a loss. A natural beats all but the dealer's own.
    Ends: on sticking, or going over 21.
    Source: Sutton and Barto, Example 5.1.
    """
    hands = [(total, False) for total in range(4, 22)] + [(total, True) for total in range(12, 22)]
    states = {_name(hand, shown): (hand, shown) for hand, shown in product(sorted(hands), _CARDS)}
    naturals = {f"{_name((21, True), shown)} natural": ((21, True), shown) for shown in _CARDS}
    transitions = [
        transition
        for state, (hand, shown) in (states | naturals).items()
        for transition in _moves(state, hand, shown, natural=state in naturals)
    ]
    start: dict[str, float] = defaultdict(float)
    for one, two, shown in product(_CARDS, repeat=3):
        hand = _add(_add((0, False), one), two)
        state = _name(hand, shown) + (" natural" if hand[0] == 21 else "")
        start[state] += _CARDS[one] * _CARDS[two] * _CARDS[shown]
    mdp = from_transitions(transitions, start)
    mdp = observing(mdp, [str(state).removesuffix(" natural") for state in mdp.names.states])
    seen = [(total, shown, int(ace)) for (total, ace), shown in states.values()]
    whole = [(*each, 0) for each in seen] + [(21, shown, 1, 1) for shown in _CARDS]
    names = replace(
        mdp.names,
        states=mdp.names.states.made_of(Labels.of_tuples(whole, (*_VARIABLES, "natural"))),
        observations=mdp.names.rows.made_of(Labels.of_tuples(seen, _VARIABLES)),
    )
    return replace(mdp, names=names)


def _name(hand: Hand, shown: int) -> str:
    return f"({hand[0]}, {shown}, {int(hand[1])})"


def _add(hand: Hand, card: int) -> Hand:
    low = hand[0] - 10 * hand[1] + card
    usable = (hand[1] or card == 1) and low + 10 <= 21
    return low + 10 * usable, usable


def _moves(state: str, hand: Hand, shown: int, natural: bool) -> Iterator[Transition]:
    payouts: dict[int, float] = defaultdict(float)
    for total, chance in _dealer(_add((0, False), shown), cards=1).items():
        payouts[_payout(hand[0], natural, dealer=total)] += chance
    for payout, chance in payouts.items():
        yield Transition(state, "stick", None, payout, chance, True, payout > 0, payout < 0)
    for card, chance in _CARDS.items():
        after = _add(hand, card)
        if after[0] > 21:
            yield Transition(state, "hit", None, -1, chance, terminated=True, failure=True)
        else:
            yield Transition(state, "hit", _name(after, shown), 0, chance)


def _payout(total: int, natural: bool, dealer: int) -> int:
    if natural:
        return 0 if dealer == _NATURAL else 1
    to_beat = {_NATURAL: 21, _BUST: 0}.get(dealer, dealer)
    return 1 if total > to_beat else -1 if total < to_beat else 0


@cache
def _dealer(hand: Hand, cards: int) -> dict[int, float]:
    """The chances of the dealer's final totals."""
    if hand[0] >= 17:
        return {_NATURAL if (hand[0], cards) == (21, 2) else min(hand[0], _BUST): 1.0}
    totals: dict[int, float] = defaultdict(float)
    for card, chance in _CARDS.items():
        for total, later in _dealer(_add(hand, card), min(cards + 1, 3)).items():
            totals[total] += chance * later
    return totals
