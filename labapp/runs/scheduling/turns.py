"""The order of the line: it goes in rounds, and a student has one run in each.

A launch joins the round that is under way, so no one waits for the rest of another's launch. A student who has had
this round's turn joins the next, so a stream of small launches cannot hold a large one back for ever.
"""

from django.db.models import Min, Q, QuerySet
from django.db.models.functions import Coalesce

from labapp.accounts.models import User
from labapp.runs.models import Run, State

# A round has two priorities. The lower is for the run of a student who has no other, open or waiting.
PER_ROUND = 2
LAST = 32_767  # The baseline's, and the most that the column holds. Rounds start again whenever the line is empty.


def in_line() -> QuerySet[Run]:
    """The runs that wait for a slot, in the order in which runners take them."""
    return Run.objects.filter(state=State.QUEUED, held_for="").order_by("priority", "pk")


def priorities(owner: User | None, count: int, unfinished: int) -> list[int]:
    """For `count` new runs of someone who has `unfinished` already."""
    if owner is None:
        return [LAST] * count
    first = _next_round(owner)
    return [min((first + ahead) * PER_ROUND + bool(unfinished + ahead), LAST - 1) for ahead in range(count)]


def _next_round(owner: User) -> int:
    """The round that is under way, or the one after the owner's last turn if that is later."""
    line = Run.objects.filter(state=State.QUEUED, priority__lt=LAST).aggregate(
        front=Coalesce(Min("priority", filter=Q(held_for="")), Min("priority")), since=Min("launch__created_at")
    )
    if line["front"] is None:
        return 0
    present: int = line["front"] // PER_ROUND
    # A run that was cancelled in line used no turn, and one that started before anyone in line came cost them nothing.
    turns = owner.runs.filter(Q(state=State.QUEUED) | Q(started_at__isnull=False))
    last = turns.only("priority", "started_at", "owner").order_by("pk").last()
    if last is None or (last.started_at and last.started_at < line["since"]):
        return present
    return max(present, last.priority // PER_ROUND + 1)
