"""A student's tokens of the model for a day. An open run has the most that it can use set aside."""

from dataclasses import dataclass
from datetime import UTC, datetime

from django.db.models import Q, Sum

from labapp.courses.limits import Day, default_limits
from labapp.courses.models import Course
from labapp.runs.models import Run, State


@dataclass(frozen=True)
class TokenQuota:
    day: Day
    limit: int
    used: int  # By runs that have ended.
    reserved: int

    @property
    def left(self) -> int:
        return max(self.limit - self.used - self.reserved, 0)

    @property
    def is_spent(self) -> bool:
        return self.used >= self.limit

    @property
    def refusal(self) -> str:
        return f"Your quota of {self.limit:,} model tokens a day is spent. It resets at {self.day.reset}."


def token_quota(owner_id: int, course: Course | None, moment: datetime) -> TokenQuota:
    day = Day.around(moment, course.zone if course else UTC)
    todays = Run.objects.filter(course=course, started_at__gte=day.start, started_at__lt=day.end, owner=owner_id)
    sums = todays.aggregate(
        used=Sum("charged_tokens", filter=Q(state=State.FINISHED), default=0),
        reserved=Sum("charged_tokens", filter=Q(state=State.RUNNING), default=0),
    )
    return TokenQuota(day, (course.limits if course else default_limits()).student_tokens, **sums)
