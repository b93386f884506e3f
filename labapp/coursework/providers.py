"""Whether the providers that a lab needs can be had."""

from collections.abc import Collection

from labapp.runs.scheduling.runners import Runners
from labapp.runs.wording import why_not


def lacking(needed: Collection[str], *, with_fix: bool = True) -> list[str]:
    """A sentence for each one that cannot start a run just now."""
    statuses = Runners().by_name
    return [
        why_not(statuses[name], with_fix=with_fix) if name in statuses else f"No runner has a provider named {name}."
        for name in sorted(needed)
        if name not in statuses or not statuses[name].available
    ]
