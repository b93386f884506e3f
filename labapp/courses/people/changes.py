"""What an instructor may change about a seat. Each raises SeatError, and then changes nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from labapp.courses.models import Enrolment, Role, SeatError, lock


def edit(seat: Enrolment, details: dict[str, str]) -> None:
    with _keeping_an_instructor(seat):
        if seat.user and Role.INSTRUCTOR in (seat.role, details["role"]):
            # For good, or an instructor could demote a colleague and then reset their account.
            # An assistant either took the seat as staff, which allows no reset, or is one of their own students.
            seat.user.enrolments.update(allows_reset=False)
        if details["role"] != seat.role:
            seat.links.all().delete()  # Whoever holds one was given the old role.
        Enrolment.objects.filter(pk=seat.pk).update(**details)


def drop(seat: Enrolment) -> None:
    with _keeping_an_instructor(seat):
        Enrolment.objects.filter(pk=seat.pk, dropped_at=None).update(dropped_at=timezone.now())
        seat.links.all().delete()


def restore(seat: Enrolment) -> None:
    Enrolment.objects.filter(pk=seat.pk).update(dropped_at=None)


@contextmanager
def _keeping_an_instructor(seat: Enrolment) -> Iterator[None]:
    with transaction.atomic():
        lock(seat.course)
        yield
        if not seat.course.enrolments.filter(role=Role.INSTRUCTOR, dropped_at=None, user__is_active=True).exists():
            raise SeatError(f"{seat} is the course's last instructor. Another must take a seat first.")
