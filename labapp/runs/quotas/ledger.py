"""Where a student and their course stand, summed from the runs themselves in one query."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from django.db import connection
from django.utils.text import Truncator

from labapp.courses.limits import Day, default_limits
from labapp.courses.models import Course
from labapp.runs.models import Launch, State

# With less than this left, no run starts.
LEAST_CPU_S = 1
TITLE_CHARS = 60  # So that a reason which names the course fits a run's `held_for`.


@dataclass(frozen=True)
class Quota:
    """One student's in one course, or the whole course's."""

    course: Course | None
    is_course: bool
    day: Day
    sandboxes: int
    cpu_s: float
    open: int
    terminals: int  # Open or in line.
    used_cpu_s: float  # By runs that have ended.
    reserved_cpu_s: float  # For runs that are open.

    @property
    def left_cpu_s(self) -> float:
        return max(self.cpu_s - self.used_cpu_s - self.reserved_cpu_s, 0)

    @property
    def is_spent(self) -> bool:
        """Even if the open runs give back all that they have reserved."""
        return self.cpu_s - self.used_cpu_s < LEAST_CPU_S

    @property
    def whose(self) -> str:
        return "your course's" if self.is_course else "your"

    @property
    def where(self) -> str:
        return f" in “{Truncator(self.course.title).chars(TITLE_CHARS)}”" if self.course else ""

    @property
    def cpu_refusal(self) -> str:
        limit = f"{self.cpu_s / 60:,.10g} CPU minute{'' if self.cpu_s == 60 else 's'} a day"
        return f"{self.whose.capitalize()} quota of {limit} is spent{self.where}. It resets at {self.day.reset}."

    @property
    def sandbox_limit(self) -> str:
        return f"{self.whose} limit of {self.sandboxes} open sandbox{'' if self.sandboxes == 1 else 'es'}{self.where}"


class _Row(NamedTuple):
    owner_id: int | None
    course_id: int | None
    state: str | None  # None in a row that sums the day's charges, reservations included.
    kind: str | None
    charged_cpu_s: float  # On the day that is asked about.


def quotas_of(owner_id: int, course: Course | None, moment: datetime) -> list[Quota]:
    """The student's, and then the course's if there is one. A run belongs to the day on which it started."""
    limits = course.limits if course else default_limits()
    day, course_id = Day.around(moment, course.zone if course else UTC), course.pk if course else None
    rows = [row for row in _rows(owner_id, course_id, day) if row.course_id == course_id]

    def quota(own: list[_Row], sandboxes: int, cpu_minutes: float, *, is_course: bool) -> Quota:
        reserved_s = sum(row.charged_cpu_s for row in own if row.state)
        return Quota(
            course,
            is_course,
            day,
            sandboxes,
            cpu_minutes * 60,
            open=sum(row.state == State.RUNNING for row in own),
            terminals=sum(row.kind == Launch.Kind.TERMINAL for row in own),
            used_cpu_s=max(0, round(sum(row.charged_cpu_s for row in own if not row.state) - reserved_s, 6)),
            reserved_cpu_s=reserved_s,
        )

    students = [row for row in rows if row.owner_id == owner_id]
    quotas = [quota(students, limits.student_sandboxes, limits.student_cpu_minutes, is_course=False)]
    if course:
        quotas.append(quota(rows, limits.course_sandboxes, limits.course_cpu_minutes, is_course=True))
    return quotas


def _rows(owner_id: int, course_id: int | None, day: Day) -> list[_Row]:
    """Everyone's open runs and waiting terminals, which are few, then the day's sums for this owner and the others.

    It is one statement, so no run can end between its parts. It is written out because every launch and claim waits
    for it, and the ORM takes many times longer to build it than the database does to answer.
    """
    is_today = "started_at >= %(start)s AND started_at < %(end)s"
    in_course = "course_id IS NULL" if course_id is None else "course_id = %(course)s"
    days_sum = f"COALESCE(SUM(charged_cpu_s), 0) FROM runs_run WHERE {in_course} AND {is_today}"
    statement = f"""
        SELECT run.owner_id, course_id, state, kind, CASE WHEN {is_today} THEN charged_cpu_s ELSE 0 END
        FROM runs_run run JOIN runs_launch launch ON launch.id = launch_id
        WHERE state = 'running' OR state = 'queued' AND kind = 'terminal'
        UNION ALL SELECT %(owner)s, %(course)s, NULL, NULL, {days_sum} AND owner_id = %(owner)s
        UNION ALL SELECT NULL, %(course)s, NULL, NULL, {days_sum} AND owner_id <> %(owner)s
    """
    start, end = map(connection.ops.adapt_datetimefield_value, day)
    with connection.cursor() as cursor:
        cursor.execute(statement, {"owner": owner_id, "course": course_id, "start": start, "end": end})
        return list(map(_Row._make, cursor.fetchall()))
