"""The caller, their courses, and a course's roster."""

from typing import Any

from django.db.models import QuerySet
from ninja import Field, Router, Schema
from ninja.errors import HttpError
from ninja.pagination import paginate

from labapp.accounts.models import User
from labapp.api.auth import ApiRequest
from labapp.api.values import Body, Id, Pages, answers, refusal_of
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.courses.models import STAFF, Enrolment, Role
from labapp.courses.rosters.changes import Changes, compare, seats_of
from labapp.courses.rosters.forms import RosterForm
from labapp.courses.rosters.importing import Choices, StalePreviewError, apply_roster
from sandboxes.policy.posture import InputError

router = Router(tags=["Courses"])


class Me(Schema):
    username: str
    is_administrator: bool = Field(validation_alias="is_staff")


class Course(Schema):
    id: int = Field(validation_alias="course_id")
    title: str = Field(validation_alias="course.title")
    role: Role
    is_archived: bool

    @staticmethod
    def resolve_is_archived(seat: Enrolment) -> bool:
        return bool(seat.course.archived_at)


class Seat(Schema):
    id: int
    role: Role
    name: str
    login: str
    email: str
    student_id: str
    section: str
    username: str | None = Field(None, validation_alias="user.username", description="Null until it is claimed.")
    is_dropped: bool

    @staticmethod
    def resolve_is_dropped(seat: Enrolment) -> bool:
        return bool(seat.dropped_at)


class RosterImport(Body):
    text: str = Field(description="CSV, or a list of addresses, as the page takes it pasted.")
    fingerprint: str = Field("", description="From a preview. Without it, nothing is changed.")
    drop_absent: bool = Field(False, description="Drop those whom it does not list, unless they joined by code.")


class RosterChanges(Schema):
    is_applied: bool
    fingerprint: str
    added: list[str]
    changed: list[str]
    absent: list[str] = Field(description="Once it is applied, those who were dropped.")
    set_by_hand: list[str] = Field(description="Those whose drop or correction stays, though the list differs.")
    left_out: list[str]


@router.get("/me", response=answers(Me))
def me(request: ApiRequest) -> User:
    return request.auth


@router.get("/courses", response=answers(list[Course]))
@paginate(Pages)
def list_courses(request: ApiRequest) -> QuerySet[Enrolment]:
    return request.auth.enrolments.filter(dropped_at=None).select_related("course").order_by("course")


@router.get("/courses/{course_id}/roster", response=answers(list[Seat]))
@paginate(Pages)
def list_seats(request: ApiRequest, course_id: Id) -> QuerySet[Enrolment]:
    """For staff."""
    return seats_of(access_seat(request.auth, course_id, STAFF).course)


@router.post("/courses/{course_id}/roster", response=answers(RosterChanges))
def import_roster(request: ApiRequest, course_id: Id, body: RosterImport) -> dict[str, Any]:
    """For instructors. Send it once for a preview, and again with the preview's fingerprint to apply it."""
    course, form = access_seat(request.auth, course_id, INSTRUCTORS).course, RosterForm({"pasted": body.text})
    if not form.is_valid():
        raise InputError({"text": " ".join(refusal_of(form).problems.values())})
    if not (roster := form.cleaned_data["roster"]).students:
        raise InputError({"text": "No row gives a student. Head the columns Name, E-mail, Login or Student ID."})
    if not body.fingerprint:
        changes = compare(roster, list(seats_of(course)))
        return _told(changes) | {"is_applied": False, "fingerprint": changes.fingerprint}
    try:
        done = apply_roster(course, roster, body.fingerprint, Choices(drop_absent=body.drop_absent))
    except StalePreviewError:
        raise HttpError(409, "The course or the list has changed since that preview. Preview it again.") from None
    return _told(done) | {"is_applied": True, "fingerprint": body.fingerprint}


def _told(changes: Changes) -> dict[str, Any]:
    return {
        "added": [str(student) for student in changes.added],
        "changed": [str(change.seat) for change in changes.changed],
        "absent": [str(seat) for seat in changes.absent],
        "set_by_hand": [str(conflict.seat) for conflict in changes.conflicts],
        "left_out": [f"Row {left.row}: {left.reason}" for left in (*changes.unreadable, *changes.skipped)],
    }
