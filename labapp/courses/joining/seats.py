"""Gives an account its seat. Each of these raises SeatError, and then changes nothing."""

from django.db import transaction
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.matching import match
from labapp.courses.models import Course, Enrolment, JoinCode, Role, SeatError, SeatLink, lock

MAX_JOINED_BY_CODE = 2000
DROPPED = "You were dropped from this course. Your work is kept, and your instructor can restore your seat."


def accept(invitation: JoinCode | SeatLink, user: User) -> Enrolment:
    """A user who is not yet saved is saved, if there is a seat for them."""
    is_new = user.pk is None
    with transaction.atomic():
        lock(invitation.course)
        if isinstance(invitation, JoinCode):
            if is_new:
                user.save()
            return _join(invitation.course, user, is_new=is_new)
        if not invitation.use_up():
            raise SeatError("This link has just been used. Ask your instructor for a new one.")
        if is_new:
            user.proven_email = invitation.sent_to.lower() if user.has_usable_password() else ""
            user.save()
        return claim(invitation.seat, user, is_new=is_new)


def _join(course: Course, user: User, *, is_new: bool) -> Enrolment:
    if own := course.enrolments.filter(user=user).first():
        if own.dropped_at:
            raise SeatError(DROPPED)
        return own
    if course.students.filter(joined_by_code=True).count() >= MAX_JOINED_BY_CODE:
        raise SeatError(f"{MAX_JOINED_BY_CODE:,} people have joined by this code, which is all that it takes.")
    return course.enrolments.create(
        user=user,
        role=Role.STUDENT,
        name=user.get_full_name()[:200],
        joined_by_code=True,
        claimed_at=timezone.now(),
        allows_reset=is_new,
    )


@transaction.atomic
def claim(waiting: Enrolment, user: User, *, is_new: bool) -> Enrolment:
    """For someone who has shown that the seat is theirs. If they had joined by code, the two seats become one."""
    lock(waiting.course)
    own = waiting.course.enrolments.filter(user=user).first()
    if reason := why_not_claim(waiting, own):
        raise SeatError(reason)
    if own:
        return match(own, waiting)
    free = Enrolment.objects.filter(pk=waiting.pk, user=None, dropped_at=None)
    if not free.update(user=user, claimed_at=timezone.now(), allows_reset=is_new and not waiting.is_staff):
        raise SeatError("Someone has just claimed this seat. Ask your instructor.")
    waiting.links.all().delete()
    waiting.refresh_from_db()
    return waiting


def why_not_claim(waiting: Enrolment, own: Enrolment | None) -> str:
    if own and own.dropped_at:
        return DROPPED
    if own and (waiting.is_staff or not own.is_unmatched):
        return f"You already have a seat in this course, as {own}. This link is still good for {waiting}."
    return ""
