"""The two accounts that a new lab starts with."""

from collections.abc import Mapping

from django.db import transaction

from labapp.accounts.models import User
from labapp.courses.models import Course, Enrolment, Role

COURSE_TITLE = "Demo course"


@transaction.atomic
def ensure_demo_accounts(passwords: Mapping[str, str | None]) -> None:
    """Makes them only in a database with no accounts, so that one that was deleted stays deleted.

    Each is named for its role, and the instructor is the administrator.
    """
    if User.objects.exists():
        return
    course = Course.objects.create(title=COURSE_TITLE)
    for role in (Role.INSTRUCTOR, Role.STUDENT):
        user = User.objects.create_user(role.value, password=passwords[role.value], is_staff=role == Role.INSTRUCTOR)
        Enrolment.objects.create(course=course, user=user, role=role)
