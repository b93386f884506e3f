"""A course's join code. A course with none is closed, and so is an archived one."""

from labapp.accounts.codes import as_written, new_code
from labapp.courses.models import Course, JoinCode

# 59 bits, so that guessing needs no limit by address, which one student could use up for a whole class.
JOIN_CODE_LENGTH = 12


def rotate_code(course: Course) -> JoinCode:
    return JoinCode.objects.update_or_create(course=course, defaults={"code": new_code(JOIN_CODE_LENGTH)})[0]


def find_code(typed: str) -> JoinCode | None:
    return JoinCode.objects.filter(code=as_written(typed), course__archived_at=None).select_related("course").first()
