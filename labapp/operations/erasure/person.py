"""Finds a student, and all that is theirs. A roster's seat is tied to no account until it is claimed."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from labapp.accounts.models import User
from labapp.courses.models import Enrolment, Role
from labapp.courses.names import name_words, plain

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
        return [seat for seat in _unclaimed(_seats_with(self.details)) if seat not in self.seats]


def search(typed: str) -> tuple[list[Person], list[Person]]:
    """The accounts and the unclaimed seats with this whole detail, so that no one can browse a course by it."""
    seats = _seats_with([typed])
    accounts = User.objects.values_list("pk", "first_name", "username", "email", "proven_email")
    users = User.objects.filter(Q(pk__in=_having([typed], accounts)) | Q(pk__in=seats.values("user"))).order_by("pk")
    found = [Person.of_account(user) for user in users[:MAX_MATCHES]]
    return found, [Person(None, [seat]) for seat in _unclaimed(seats)]


def _unclaimed(seats: QuerySet[Enrolment]) -> QuerySet[Enrolment]:
    return seats.filter(user=None, role=Role.STUDENT).select_related("course").order_by("pk")[:MAX_MATCHES]


def _seats_with(details: Collection[str]) -> QuerySet[Enrolment]:
    return Enrolment.objects.filter(pk__in=_having(details, Enrolment.objects.values_list("pk", *SEAT_DETAILS)))


def _having(details: Collection[str], rows: Iterable[Sequence[Any]]) -> list[int]:
    """Of rows of a key, a name and identifiers, the keys of those with one of the details.

    Case and accents do not count, nor the order of a name's words. SQLite can ignore none of these.
    """
    names, identifiers = _filled(map(name_words, details)), _filled(map(plain, details))
    return [pk for pk, name, *others in rows if name_words(name) in names or identifiers & set(map(plain, others))]


def _filled(values: Iterable[str]) -> set[str]:
    return set(filter(None, values))
