"""Where a student and their course stand, summed from the runs themselves in two queries."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from django.db.models import Q, Sum

from labapp.courses.limits import Day, default_limits
from labapp.courses.models import Course
from labapp.runs.models import Launch, Run, State

# With less than this left, no run starts.
LEAST_CPU_S = 1


@dataclass(frozen=True)
class Quota:
    """One student's, or one course's."""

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
    def cpu_refusal(self) -> str:
        limit = f"{self.cpu_s / 60:,.10g} CPU minute{'' if self.cpu_s == 60 else 's'} a day"
        return f"{self.whose.capitalize()} quota of {limit} is spent. It resets at {self.day.reset}."

    @property
    def sandbox_limit(self) -> str:
        return f"{self.whose} limit of {self.sandboxes} open sandbox{'' if self.sandboxes == 1 else 'es'}"


class _Unfinished(NamedTuple):
    owner_id: int | None
    course_id: int | None
    state: str
    kind: str
    started_at: datetime | None
    charged_cpu_s: float


def quotas_of(owner_id: int, course: Course | None, moment: datetime) -> list[Quota]:
    """The student's, and then the course's if there is one. A run belongs to the day on which it started."""
    limits = course.limits if course else default_limits()
    day, course_id = Day.around(moment, course.zone if course else UTC), course.pk if course else None
    own = Q(owner=owner_id)
    # In this order, a run that ends between the two queries still counts as reserved, and is never missed.
    unfinished = _unfinished()
    todays = Run.objects.filter(
        Q() if course else own, course=course, started_at__gte=day.start, started_at__lt=day.end
    )
    charged = todays.aggregate(own=Sum("charged_cpu_s", filter=own, default=0), all=Sum("charged_cpu_s", default=0))

    def quota(runs: list[_Unfinished], sandboxes: int, cpu_minutes: float, *, is_course: bool) -> Quota:
        reserved_s = sum(
            run.charged_cpu_s
            for run in runs
            if run.course_id == course_id and run.started_at and day.start <= run.started_at < day.end
        )
        return Quota(
            is_course,
            day,
            sandboxes,
            cpu_minutes * 60,
            open=sum(run.state == State.RUNNING for run in runs),
            terminals=sum(run.kind == Launch.Kind.TERMINAL for run in runs),
            used_cpu_s=max(charged["all" if is_course else "own"] - reserved_s, 0),
            reserved_cpu_s=reserved_s,
        )

    own_runs = [run for run in unfinished if run.owner_id == owner_id]
    quotas = [quota(own_runs, limits.student_sandboxes, limits.student_cpu_minutes, is_course=False)]
    if course:
        course_runs = [run for run in unfinished if run.course_id == course_id]
        quotas.append(quota(course_runs, limits.course_sandboxes, limits.course_cpu_minutes, is_course=True))
    return quotas


def _unfinished() -> list[_Unfinished]:
    """Everyone's open runs, and terminals in line. They are few, and a filter by owner would read all of theirs."""
    live = Run.objects.filter(Q(state=State.RUNNING) | Q(state=State.QUEUED, launch__kind=Launch.Kind.TERMINAL))
    rows = live.order_by().values_list("owner", "course", "state", "launch__kind", "started_at", "charged_cpu_s")
    return list(map(_Unfinished._make, rows))
