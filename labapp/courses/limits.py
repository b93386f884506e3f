"""The quotas, their defaults, and the day that they are counted over. `./lab up` uses it too, without Django."""

import os
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from labapp.courses.moments import offset_of
from sandboxes.policy.posture import InputError

MOST_SANDBOXES = 10_000
MOST_CPU_MINUTES = 1_000_000
MOST_TOKENS = 1_000_000_000

_Sandboxes = Annotated[int, Field(ge=1, le=MOST_SANDBOXES)]
_CpuMinutes = Annotated[float, Field(ge=0, le=MOST_CPU_MINUTES)]


class Limits(BaseModel):
    """Sandboxes are those open at once, and the rest are for a day. A course's are for all its members together."""

    student_sandboxes: _Sandboxes = 16
    student_cpu_minutes: _CpuMinutes = 120
    student_tokens: Annotated[int, Field(ge=0, le=MOST_TOKENS)] = 500_000
    course_sandboxes: _Sandboxes = 200
    course_cpu_minutes: _CpuMinutes = 6000


def default_limits() -> Limits:
    """Each is set by its name in capitals, after `LAB_`. Raises InputError."""
    given = {name: value for name in Limits.model_fields if (value := os.environ.get(_setting(name), "").strip())}
    try:
        return Limits.model_validate(given)
    except ValidationError as error:
        raise InputError({_setting(str(fault["loc"][0])): fault["msg"] for fault in error.errors()}) from None


def _setting(name: str) -> str:
    return f"LAB_{name.upper()}"


class Day(NamedTuple):
    """From midnight to midnight, which is not always 24 hours."""

    start: datetime
    end: datetime

    @classmethod
    def around(cls, moment: datetime, zone: tzinfo) -> "Day":
        today = moment.astimezone(zone).date()
        midnights = (datetime.combine(date, time(), zone) for date in (today, today + timedelta(days=1)))
        # By way of UTC, since some zones skip midnight itself when summer time begins.
        return cls(*(midnight.astimezone(UTC).astimezone(zone) for midnight in midnights))

    @property
    def reset(self) -> str:
        """As in "00:00 on 3 March, Europe/Berlin (UTC+01:00)"."""
        end = self.end
        zone = "UTC" if str(end.tzinfo) == "UTC" else f"{end.tzinfo} ({offset_of(end)})"
        return f"{end:%H:%M} on {end.day} {end:%B}, {zone}"
