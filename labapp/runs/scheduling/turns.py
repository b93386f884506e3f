"""The order of the line: it goes in rounds, and a student has one run in each.

A launch joins the round that is under way, so no one waits for the rest of another's launch. A student who has had
this round's turn joins the next, so a stream of small launches cannot hold a large one back for ever.
"""

from django.db import connection
from django.db.models import QuerySet

from labapp.accounts.models import User
from labapp.runs.models import Run, State

# A round has two priorities. The lower is for the run of a student who has no other, open or waiting.
PER_ROUND = 2
LAST = 32_767  # The baseline's, and the most that the column holds. Rounds start again whenever the line is empty.

# The priority at the front of the line, and that of the owner's last turn. A run that was cancelled in line used no
# turn, and one that started before anyone in line came cost them nothing. It is written out because each launch asks
# while it holds the database's write lock, and the ORM takes many times longer to build it than to have it answered.
_FRONT_AND_LAST_TURN = f"""
    SELECT front, (
        SELECT CASE WHEN started_at IS NULL OR started_at >= since THEN priority END FROM runs_run
        WHERE owner_id = %(owner)s AND (state = 'queued' OR started_at IS NOT NULL) ORDER BY id DESC LIMIT 1
    ) FROM (
        SELECT COALESCE(MIN(CASE WHEN held_for = '' THEN priority END), MIN(priority)) AS front,
            MIN(created_at) AS since
        FROM runs_run JOIN runs_launch launch ON launch.id = launch_id WHERE state = 'queued' AND priority < {LAST}
    ) AS line
"""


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
    with connection.cursor() as cursor:
        cursor.execute(_FRONT_AND_LAST_TURN, {"owner": owner.pk})
        front, last_turn = cursor.fetchone()
    if front is None:
        return 0
    present: int = front // PER_ROUND
    return present if last_turn is None else max(present, int(last_turn) // PER_ROUND + 1)
