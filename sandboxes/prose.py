"""Lists and counts, as a sentence has them."""

from collections.abc import Sequence


def listed(items: Sequence[str], most: int = 3) -> str:
    """As in "a, b and c", or "a, b and 4 more"."""
    shown = [*items[: most - 1], f"{len(items) - most + 1} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def all_attacks(number: int) -> str:
    return "both attacks" if number == 2 else f"all {number} attacks"


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
