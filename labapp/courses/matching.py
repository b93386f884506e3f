"""One seat for each student: the one that they joined by code has the work, and the roster's has the ids."""

from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction
from django.dispatch import Signal

from labapp.accounts.university import identity_of
from labapp.courses.models import Enrolment, Role, SeatError, lock
from labapp.courses.names import name_words, plain

ROSTER_FIELDS = ("name", "login", "email", "student_id", "section", "lms_cells", "imported")

# Sent with `kept` and `absorbed` before the second is deleted, so that what hangs on it can be moved.
seats_merging = Signal()


@transaction.atomic
def match(joined: Enrolment, waiting: Enrolment) -> Enrolment:
    """Raises SeatError."""
    lock(joined.course)
    seats = joined.course.enrolments.filter(role=Role.STUDENT, dropped_at=None)
    kept, absorbed = seats.filter(pk=joined.pk).first(), seats.filter(pk=waiting.pk, user=None).first()
    if not (kept and kept.is_unmatched and absorbed):
        raise SeatError(f"{joined} cannot be matched with {waiting}: one of the two has been matched or dropped.")
    for field in ROSTER_FIELDS:
        setattr(kept, field, getattr(absorbed, field) or getattr(kept, field))
    kept.lti_subject = kept.lti_subject or absorbed.lti_subject
    kept.joined_by_code = False
    seats_merging.send(Enrolment, kept=kept, absorbed=absorbed)
    absorbed.delete()
    kept.save()
    return kept


@transaction.atomic
def unmatch(seat: Enrolment) -> None:
    """The account keeps its work, and the roster's details go to a new waiting seat. Raises SeatError."""
    lock(seat.course)
    seat.refresh_from_db()
    if not (seat.user and seat.can_be_unmatched):
        raise SeatError(f"{seat} has no roster entry to be parted from.")
    waiting, blank = Enrolment(course=seat.course, role=Role.STUDENT), Enrolment()
    # Their verified address stays with them. On the waiting seat, it would claim that again at their next sign-in.
    own_address = identity.email if (identity := identity_of(seat.user)) else ""
    for field in ROSTER_FIELDS:
        value = getattr(seat, field)
        if not (field in ("login", "email") and value.lower() == own_address):
            setattr(waiting, field, value)
            setattr(seat, field, getattr(blank, field))
    if not str(waiting):
        raise SeatError(f"{seat} has only the address that the university confirms for this account.")
    waiting.save()
    seat.name, seat.joined_by_code = seat.user.get_full_name()[:200], True
    seat.lti_subject = ""  # It may be either's. Their next launch, or the next sync, says whose.
    seat.save()


def suggestions(joined: Sequence[Enrolment], waiting: Sequence[Enrolment]) -> dict[Enrolment, Enrolment]:
    """Pairs that resemble each other and no one else. Students typed their side, so a pair is only a guess."""
    by_clue = defaultdict(set)
    for seat in waiting:
        for clue in _clues(seat):
            by_clue[clue].add(seat)
    candidates = {seat: {other for clue in _clues(seat) for other in by_clue[clue]} for seat in joined}
    claimants = defaultdict(list)
    for seat, others in candidates.items():
        for other in others:
            claimants[other].append(seat)
    return {seats[0]: other for other, seats in claimants.items() if len(seats) == len(candidates[seats[0]]) == 1}


def _clues(seat: Enrolment) -> set[str]:
    logins = (seat.login, seat.email, seat.student_id, seat.user.username if seat.user else "")
    return {name_words(seat.name), *(plain(login).partition("@")[0] for login in logins)} - {""}
