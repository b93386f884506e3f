"""Finds a student, and all that is theirs. A roster's seat is tied to no account until it is claimed."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q, QuerySet

from labapp.accounts.models import User
from labapp.courses.models import Enrolment, Role

SEAT_DETAILS = ("name", "login", "email", "student_id")
MAX_MATCHES = 50


@dataclass(frozen=True)
class Person:
    """An account with its seats, or one unclaimed seat."""

    user: User | None
    seats: list[Enrolment]

    @classmethod
    def of_account(cls, user: User) -> "Person":
        return cls(user, list(user.enrolments.select_related("course").order_by("pk")))

    def __str__(self) -> str:
        return self.user.username if self.user else str(self.seats[0])

    @property
    def is_staff(self) -> bool:
        return bool(self.user and self.user.is_staff) or any(seat.is_staff for seat in self.seats)

    @cached_property
    def addresses(self) -> set[str]:
        """Those that a roster gave or that they proved, and so not one that they merely typed."""
        return _filled([*(seat.email for seat in self.seats), self.user.proven_email if self.user else ""])

    @cached_property
    def details(self) -> set[str]:
        of_account = [self.user.username, self.user.email] if self.user else []
        of_seats = [getattr(seat, detail) for seat in self.seats for detail in SEAT_DETAILS]
        return _filled([*of_account, *of_seats]) | self.addresses

    def lookalikes(self) -> list[Enrolment]:
        """Unclaimed seats with a detail of theirs. Two courses may give one name or number to two people."""
        seats = _unclaimed(self.details).exclude(pk__in=[seat.pk for seat in self.seats])
        return list(seats[:MAX_MATCHES])


def search(typed: str) -> tuple[list[Person], list[Person]]:
    """The accounts and the unclaimed seats with exactly this detail, so that no one can browse a course by it."""
    seated = Enrolment.objects.filter(_any_detail([typed]), user__isnull=False).values("user")
    by_account = Q(username__iexact=typed) | Q(email__iexact=typed) | Q(proven_email__iexact=typed)
    users = User.objects.filter(by_account | Q(pk__in=seated)).order_by("pk")[:MAX_MATCHES]
    waiting = _unclaimed([typed])[:MAX_MATCHES]
    return [Person.of_account(user) for user in users], [Person(None, [seat]) for seat in waiting]


def _unclaimed(details: Iterable[str]) -> QuerySet[Enrolment]:
    seats = Enrolment.objects.filter(_any_detail(details), user=None, role=Role.STUDENT)
    return seats.select_related("course").order_by("pk")


def _any_detail(details: Iterable[str]) -> Q:
    matches = Q(pk=None)
    for value in details:
        for detail in SEAT_DETAILS:
            matches |= Q(**{f"{detail}__iexact": value})
    return matches


def _filled(values: Iterable[str]) -> set[str]:
    return set(filter(None, values))
