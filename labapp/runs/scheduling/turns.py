"""The order of the line: it goes in rounds, and a student has up to eight runs in each.

A launch joins the round that is under way. Everyone's first two runs go ahead, since they make a first comparison. The
rest go in the order in which they were launched, so that launches end one by one and not all at the last. A student who
has had this round's turn joins the next, so neither a large launch nor a stream of small ones holds the others back.
"""

from django.db.models import Min, Q, QuerySet
from django.db.models.functions import Coalesce

from labapp.accounts.models import User
from labapp.runs.models import UNFINISHED, Run, State

TURN_RUNS = 8
EARLY_RUNS = 2
# A round has two priorities. The lower is for a student's early runs, counting any that they have open or waiting.
PER_ROUND = 2
LAST = 32_767  # The baseline's, and the most that the column holds. Rounds start again whenever the line is empty.


def in_line() -> QuerySet[Run]:
    """The runs that wait for a slot, in the order in which runners take them."""
    return Run.objects.filter(state=State.QUEUED, held_for="").order_by("priority", "pk")


def priorities(owner: User | None, count: int, *, needs_model: bool) -> list[int]:
    """For `count` new runs. Those that need the model take turns among themselves, and so do the rest."""
    if owner is None:
        return [LAST] * count
    if not count:
        return []
    alike = Run.objects.filter(needs_model=needs_model)
    unfinished = alike.filter(owner=owner, state__in=UNFINISHED).count()
    first, used = _next_turn(owner, alike)
    rounds = [first + (used + ahead) // TURN_RUNS for ahead in range(count)]
    return [min(each * PER_ROUND + (unfinished + ahead >= EARLY_RUNS), LAST - 1) for ahead, each in enumerate(rounds)]


def _next_turn(owner: User, alike: QuerySet[Run]) -> tuple[int, int]:
    """The round that is under way, or the owner's last if that is later, and how many runs they have in it."""
    line = alike.filter(state=State.QUEUED, priority__lt=LAST).aggregate(
        front=Coalesce(Min("priority", filter=Q(held_for="")), Min("priority")), since=Min("launch__created_at")
    )
    if line["front"] is None:
        return 0, 0
    # A run that was cancelled in line used no turn, and one that started before anyone in line came cost them nothing.
    turns = alike.filter(Q(state=State.QUEUED) | Q(started_at__isnull=False), owner=owner).order_by("-pk")
    latest = turns.values_list("priority", "started_at")[:TURN_RUNS]
    rounds = [priority // PER_ROUND for priority, started_at in latest if not started_at or started_at >= line["since"]]
    last = max([line["front"] // PER_ROUND, *rounds])
    return last, rounds.count(last)
