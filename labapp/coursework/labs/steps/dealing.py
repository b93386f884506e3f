"""Deals each student their own hand from an author's pools."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import cycle, islice
from typing import TypeVar

from labapp.coursework.labs.steps.base import Variant
from sandboxes.authored.values import Path
from sandboxes.policy import codenames

DRAWS = 1000  # So a class has up to this many different hands.

Hand = tuple[tuple[int, ...], ...]  # For each pool, the places dealt from it, in the author's order.
Shape = tuple[tuple[int, int], ...]  # For each pool, its size and how many are dealt.
_Item = TypeVar("_Item")


def deal(variant: Variant, purpose: str, shape: Shape, is_good: Callable[[Hand], bool] = bool) -> Hand:
    """No hand is dealt twice until all have been. Only good ones are dealt, if there are any."""
    deck = _deck(variant.seed, purpose, shape)
    return next(islice(cycle(filter(is_good, deck)), variant.number, None), deck[variant.number % len(deck)])


@lru_cache(64)
def _deck(seed: str, purpose: str, shape: Shape) -> tuple[Hand, ...]:
    random = Variant(seed, 0).shared_random(purpose)
    draws = DRAWS if any(count < size for size, count in shape) else 1
    hands = (tuple(tuple(sorted(random.sample(range(size), count))) for size, count in shape) for _ in range(draws))
    return tuple(dict.fromkeys(hands))


def held(pool: Sequence[_Item], dealt: Sequence[_Item], was_answered: Callable[[_Item], bool]) -> Sequence[_Item]:
    """The hand to grade. An edited pool deals anew, but a student keeps an old hand that is still in the pool."""
    kept = [item for item in pool if was_answered(item)]
    return kept if len(kept) >= len(dealt) else dealt


def overdealt(key: str, count: int | None, pool: Sequence[object]) -> dict[Path, str]:
    return {(key,): f"is more than the {len(pool)} that are listed"} if count and count > len(pool) else {}


def dealt_codename(variant: Variant, purpose: str) -> str:
    """One that no classmate has. A stride that shares no factor with their count visits all before it repeats."""
    chance, count = variant.shared_random(purpose), codenames.COUNT
    start, stride = chance.randrange(count), chance.randrange(count)
    while math.gcd(stride, count) != 1:
        stride += 1
    return codenames.codename((start + stride * variant.number) % count)
