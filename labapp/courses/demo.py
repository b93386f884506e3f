"""The two accounts that a new lab starts with."""

from collections.abc import Mapping

from django.db import transaction

from labapp.accounts.models import User
from labapp.courses.models import Course, Enrolment, Role

COURSE_TITLE = "Demo course"


@transaction.atomic
def ensure_demo_accounts(passwords: Mapping[str, str | None]) -> None:
    """Each account is named for its role, and the instructor is the administrator. One that exists is left as it is."""
    for role in (Role.INSTRUCTOR, Role.STUDENT):
        if not User.objects.filter(username=role.value).exists():
            user = User.objects.create_user(
                role.value, password=passwords[role.value], is_staff=role == Role.INSTRUCTOR
            )
            course = Course.objects.filter(title=COURSE_TITLE).first() or Course.objects.create(title=COURSE_TITLE)
            Enrolment.objects.create(course=course, user=user, role=role)
