"""Assignments, and their settings."""

from datetime import datetime

from django.db import transaction
from django.forms import model_to_dict
from ninja import Field, Router, Schema, Status
from ninja.errors import HttpError
from ninja.pagination import paginate
from pydantic import AwareDatetime

from labapp.api.auth import ApiRequest
from labapp.api.values import Body, Id, Name, Pages, answers, refusal_of
from labapp.courses.access import INSTRUCTORS, access_seat
from labapp.coursework import models
from labapp.coursework.access import access_assignment
from labapp.coursework.assignments.assigning import draft_of, save_assignment
from labapp.coursework.assignments.forms import AssignmentForm
from labapp.coursework.assignments.progress import progress_of
from labapp.coursework.assignments.reopening import reopened_by
from labapp.coursework.authoring.library import find_source
from sandboxes.policy.posture import InputError
from sandboxes.prose import listed

router = Router(tags=["Assignments"])


class Settings(Body):
    """A key that is left out keeps its value. Null is as an empty field on the page."""

    title: str | None = None
    opens_at: AwareDatetime | None = None
    due_at: AwareDatetime | None = None
    closes_at: AwareDatetime | None = None
    late_percent: int | None = None
    is_late_daily: bool = False
    attempts: int | None = None
    exam_minutes: int | None = None


class NewAssignment(Settings):
    lab: Name


class ChangedAssignment(Settings):
    reopen: bool = Field(False, description="Agrees to reopen steps whose debriefs students could read.")


class Assignment(Schema):
    id: int
    course: int = Field(validation_alias="course_id")
    title: str
    lab: str = Field(validation_alias="lab_name")
    points: float = Field(validation_alias="lab.points")
    opens_at: datetime
    due_at: datetime | None
    closes_at: datetime | None
    late_percent: int
    is_late_daily: bool
    attempts: int | None
    exam_minutes: int | None


@router.get("/courses/{course_id}/assignments", response=answers(list[Assignment]))
@paginate(Pages)
def list_assignments(request: ApiRequest, course_id: Id) -> list[models.Assignment]:
    """A student gets those that have opened. The dates are the class's, with no extension."""
    return [row.assignment for row in progress_of(access_seat(request.auth, course_id))]


@router.post("/courses/{course_id}/assignments", response=answers(Assignment, 201))
def assign(request: ApiRequest, course_id: Id, body: NewAssignment) -> Status[models.Assignment]:
    """For instructors. By default it opens now, with the lab's title, 3 attempts and no due date."""
    course = access_seat(request.auth, course_id, INSTRUCTORS).course
    if (source := find_source(course, body.lab)) is None:
        raise InputError({"lab": f"This course has no lab named {body.lab}."})
    return Status(201, _saved(_form(draft_of(course, source), body)))


@router.get("/assignments/{assignment_id}", response=answers(Assignment))
def get_assignment(request: ApiRequest, assignment_id: Id) -> models.Assignment:
    return access_assignment(request.auth, assignment_id)[0]


@router.patch("/assignments/{assignment_id}", response=answers(Assignment))
@transaction.atomic
def change_assignment(request: ApiRequest, assignment_id: Id, body: ChangedAssignment) -> models.Assignment:
    """For instructors. Late penalties are worked out again for all work."""
    assignment, _ = access_assignment(request.auth, assignment_id, INSTRUCTORS)
    form = _form(models.Assignment.objects.get(pk=assignment_id), body)
    if not body.reopen and (reopened := reopened_by(form, assignment, "")):
        whom = listed([str(each.seat) for each in reopened])
        raise HttpError(409, f"That would let {whom} answer steps whose debriefs they could read. Send `reopen`.")
    return _saved(form)


def _form(assignment: models.Assignment, body: Settings) -> AssignmentForm:
    values = model_to_dict(assignment, list(Settings.model_fields)) | body.model_dump(exclude_unset=True)
    return AssignmentForm(values, instance=assignment)


def _saved(form: AssignmentForm) -> models.Assignment:
    if assignment := save_assignment(form):
        return assignment
    raise refusal_of(form)
