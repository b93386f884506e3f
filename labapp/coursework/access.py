"""Who may open an assignment, and whose work. Each refusal is the same Http404 as for one that does not exist."""

from collections.abc import Collection

from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.access import MEMBERS, access_seat
from labapp.courses.models import Enrolment
from labapp.coursework.models import Assignment


def access_assignment(user: User, pk: int, roles: Collection[str] = MEMBERS) -> tuple[Assignment, Enrolment]:
    """With the user's own seat in its course. Only staff can see one that has not opened."""
    assignment = get_object_or_404(Assignment.objects.select_related("course"), pk=pk)
    seat = access_seat(user, assignment.course_id, roles)
    if not seat.is_staff and assignment.opens_at > timezone.now():
        raise Http404
    return assignment, seat
