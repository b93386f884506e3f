"""An assignment's grades, as its gradebook has them."""

from django.db import transaction
from django.http import Http404, QueryDict
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from labapp.api.auth import ApiRequest
from labapp.api.values import Body, Id, Name, Pages, answers, refusal_of
from labapp.courses.models import STAFF, Enrolment, Role
from labapp.coursework.access import access_assignment
from labapp.coursework.attempts import work_of
from labapp.coursework.gradebook import marks
from labapp.coursework.gradebook.forms import OverrideForm
from labapp.coursework.gradebook.roll import Roll
from labapp.coursework.gradebook.sheets import assignment_sheet
from labapp.coursework.models import Assignment
from labapp.coursework.terms import held_until, terms_for

router = Router(tags=["Grades"])


class StepGrade(Schema):
    step: str
    points: float | None
    out_of: float
    flags: list[str] = Field(description="The gradebook's, such as `to mark`, `late` and `overridden`.")


class Grade(Schema):
    seat: int
    name: str
    points: float | None = Field(description="Null where the gradebook has a dash.")
    out_of: float
    steps: list[StepGrade]


class Override(Body):
    points: float | None = Field(description="Null takes the override back.")
    reason: str


@router.get("/assignments/{assignment_id}/grades", response=answers(list[Grade]))
@paginate(Pages)
def list_grades(request: ApiRequest, assignment_id: Id) -> list[Grade]:
    """Staff get each student's. A student gets their own, unless an exam still holds it."""
    assignment, seat = access_assignment(request.auth, assignment_id)
    if held_until(assignment, seat, terms_for(assignment, seat), timezone.now()):
        return []
    return _grades(assignment, list(seat.course.students.order_by("pk")) if seat.is_staff else [seat])


@router.put("/assignments/{assignment_id}/grades/{seat_id}/{step_id}", response=answers(Grade))
@transaction.atomic
def override(request: ApiRequest, assignment_id: Id, seat_id: Id, step_id: Name, body: Override) -> Grade:
    """For staff. It sets a step's points, with no late penalty."""
    assignment, seat = access_assignment(request.auth, assignment_id, STAFF)
    student = get_object_or_404(seat.course.enrolments, role=Role.STUDENT, pk=seat_id)
    if not (step := assignment.lab.step(step_id)):
        raise Http404
    data = QueryDict(mutable=True)
    data.update(body.model_dump(exclude_none=True))
    if not (form := OverrideForm(step, data, takes_back=body.points is None)).is_valid():
        raise refusal_of(form)
    marks.override(work_of(assignment, student), step_id, request.auth, **form.cleaned_data)
    return _grades(assignment, [student])[0]


def _grades(assignment: Assignment, seats: list[Enrolment]) -> list[Grade]:
    lab = assignment.lab
    return [
        Grade(
            seat=row.seat.pk,
            name=str(row.seat),
            points=row.total and round(row.total, 2),
            out_of=lab.points,
            steps=[
                StepGrade(step=step.id, points=cell.points, out_of=step.points, flags=list(cell.flags))
                for step, cell in zip(lab.steps, row.cells, strict=True)
            ],
        )
        for row in assignment_sheet(assignment, Roll(seats)).rows
    ]
