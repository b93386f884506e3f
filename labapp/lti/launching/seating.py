"""Whose account a launch enters, and which seat is theirs.

An account is entered by the platform's issuer and subject alone. An address or a student id finds a seat, and if
someone holds that seat, they must sign in to show that they are the same person.
"""

from contextlib import suppress
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from labapp.accounts.forms import suggest_username
from labapp.accounts.models import User
from labapp.courses.joining.seats import DROPPED, claim
from labapp.courses.models import Course, Enrolment, Role, SeatError, lock
from labapp.courses.names import plain
from labapp.courses.people import changes
from labapp.courses.rosters.changes import seats_of
from labapp.courses.rosters.matching import Seats
from labapp.lti.launching.message import LaunchError, Message
from labapp.lti.models import Connection, Platform


@dataclass(frozen=True)
class Known:
    user: User | None  # The account that they may enter with no more ado.
    holder: User | None  # The one that holds their seat. No other will do.
    may_have_account: bool


def identify(platform: Platform, message: Message, course: Course | None) -> Known:
    """Raises LaunchError."""
    connections = list(Connection.objects.filter(issuer=platform.issuer, subject=message.subject))
    seat = course and _find_seat(course, message, [each.user for each in connections])
    holder = seat.user if seat else None
    if not all(each.user.is_active for each in connections):
        raise LaunchError("Your account here is switched off. The lab's administrator can switch it on.")
    if seat and seat.dropped_at:
        raise LaunchError(DROPPED)
    open_to_them = [each.user for each in connections if not each.is_revoked and holder in (None, each.user)]
    # Someone who joined by code left no address to be found by.
    has_strangers = course and course.students.filter(lti_subject="", joined_by_code=True, user__isnull=False).exists()
    may_have_account = bool(connections or has_strangers or message.role != Role.STUDENT)
    return Known(next(iter(open_to_them), None), holder, may_have_account)


def is_someone_elses(platform: Platform, message: Message, user: User) -> bool:
    """As when the last person at a shared computer did not sign out."""
    others = user.lti_connections.filter(issuer=platform.issuer, is_revoked=False).exclude(subject=message.subject)
    return others.exists()


def new_account(message: Message) -> User:
    """It has no password, and its address is not taken as proven."""
    person = message.person
    wishes = person.email, plain(person.name).replace(" ", "."), str(message.role)
    user = User(username=suggest_username(*wishes), first_name=person.name[:150])
    user.set_unusable_password()
    user.save()
    return user


def connect(platform: Platform, message: Message, user: User) -> None:
    """One of a platform's users at a time may enter an account."""
    user.lti_connections.filter(issuer=platform.issuer).delete()
    user.lti_connections.create(issuer=platform.issuer, subject=message.subject)


@transaction.atomic
def take_seat(course: Course, message: Message, user: User, *, is_new: bool = False) -> Enrolment:
    """Finds, claims or makes it. Raises SeatError."""
    lock(course)
    seat, listed = course.enrolments.filter(user=user).first(), _find_seat(course, message, [])
    if not seat and course.archived_at:
        raise SeatError("This course is archived, and takes no one new.")
    if listed and not (listed.user or listed.dropped_at) and (not seat or (seat.is_unmatched and not listed.is_staff)):
        seat = claim(listed, user, is_new=is_new)
    seat = seat or _new_seat(course, message, user, is_new=is_new)
    if seat.dropped_at:
        raise SeatError(DROPPED)
    course.enrolments.filter(lti_subject=message.subject).exclude(pk=seat.pk).update(lti_subject="")
    seat.lti_subject = message.subject
    seat.save(update_fields=["lti_subject"])
    _follow_role(seat, str(message.role))
    return seat


def _find_seat(course: Course, message: Message, accounts: list[User]) -> Enrolment | None:
    """A seat that a platform calls someone else's is not theirs, and a waiting one gives no one a higher role."""
    seats = seats_of(course)
    if seat := seats.filter(lti_subject=message.subject).first() or seats.filter(user__in=accounts).first():
        return seat
    candidates = [seat for seat in seats.filter(lti_subject="") if seat.user or seat.role == message.role]
    [match] = Seats(candidates).match([message.person])
    return match.seats[0] if match.seats and not (match.problem or match.guessed_by) else None


def _new_seat(course: Course, message: Message, user: User, *, is_new: bool) -> Enrolment:
    """While a file's roster has seats waiting, this one is offered to be matched with them."""
    person, is_student = message.person, message.role == Role.STUDENT
    details = {"name": person.name, "email": person.email, "student_id": person.student_id}
    return course.enrolments.create(
        user=user,
        role=str(message.role),
        claimed_at=timezone.now(),
        allows_reset=is_new and is_student,
        joined_by_code=is_student and course.students.filter(user=None, lti_subject="").exists(),
        imported=details,
        **details,
    )


def _follow_role(seat: Enrolment, role: str) -> None:
    """Only when the platform's word changes, so that a role which was set here stays. The last instructor does too."""
    if role != seat.imported.get("role", Role.STUDENT):
        with suppress(SeatError):
            changes.edit(seat, {"role": role})
            Enrolment.objects.filter(pk=seat.pk).update(imported=seat.imported | {"role": role})
        seat.refresh_from_db()
