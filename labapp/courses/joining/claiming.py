"""Which seats are a person's, going by the university's sign-in.

A verified address names one person everywhere. A login does not: a roster's may be its learning system's, where the
same letters are someone else. So a login counts only in a course whose join code the person has just shown.
"""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from django.db.models import Q, QuerySet

from labapp.accounts.identity import Identity
from labapp.accounts.models import User
from labapp.courses.joining.seats import claim
from labapp.courses.models import Course, Enrolment, Role, SeatError


def seats_of(identity: Identity, joined: Collection[Course]) -> QuerySet[Enrolment]:
    """The seats that fit them, taken and dropped ones too. `joined` are the courses in which their login counts."""
    fits = Q(pk=None)
    if identity.email:
        fits |= Q(email__iexact=identity.email) | Q(login__iexact=identity.email, email="")
    if identity.login:
        has_no_other_address = Q(email="") if identity.email else Q()
        fits |= Q(has_no_other_address, login__iexact=identity.login, course__in=joined, role=Role.STUDENT)
    return Enrolment.objects.filter(fits, course__archived_at=None).select_related("course").order_by("pk")


def claim_waiting(identity: Identity, user: User, joined: Collection[Course], *, is_new: bool) -> list[Enrolment]:
    """Gives them each course's one waiting seat that fits. Between two, the instructor must choose."""
    by_course = defaultdict(list)
    for seat in seats_of(identity, joined).filter(user=None, dropped_at=None):
        by_course[seat.course_id].append(seat)
    claimed = []
    for seats in by_course.values():
        if len(seats) == 1:
            with suppress(SeatError):
                claimed.append(claim(seats[0], user, is_new=is_new))
    return claimed
