from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.models import STAFF, Enrolment, Role
from labapp.coursework.access import access_assignment
from labapp.coursework.attempts import work_of
from labapp.coursework.gradebook import marks
from labapp.coursework.gradebook.forms import CommentForm, OverrideForm
from labapp.coursework.gradebook.record import StepRecord, step_records
from labapp.coursework.models import Assignment, Comment
from labapp.coursework.terms import terms_for
from labapp.submissions.stale import StaleGuard, Stored, atomic_post


@require_http_methods(["GET", "HEAD", "POST"])
@atomic_post
def work_page(request: SignedInRequest, pk: int, seat_pk: int) -> HttpResponse:
    """Looking deals the student no details. Only a change that is accepted makes their Work."""
    assignment, seat = access_assignment(request.user, pk, STAFF)
    student = get_object_or_404(seat.course.enrolments.select_related("user"), role=Role.STUDENT, pk=seat_pk)
    step_id, refused = request.POST.get("step", ""), None
    work, terms = assignment.works.filter(seat=student).first(), terms_for(assignment, student)
    records = step_records(assignment, work, terms)
    guards = {each.step.id: _guard(each, request.POST if each.step.id == step_id else None) for each in records}
    is_stale = any(guard.changes for guard in guards.values())
    if request.method == "POST" and not (refused := _change(request, assignment, student, step_id, is_stale)):
        return redirect(f"{request.path}#{f'step-{step_id}' if step_id else 'comments'}")

    def shown(blank: forms.Form) -> forms.Form:
        return refused if refused and refused.auto_id == blank.auto_id else blank

    context = {
        "seat": seat,
        "tab": "gradebook",
        "assignment": assignment,
        "student": student,
        "work": work,
        "has_score": work and work.scores.exclude(attempt=None, is_overridden=False).exists(),
        "terms": terms,
        "steps": [
            (record, shown(OverrideForm(record.step)), shown(CommentForm(record.step.id)), guards[record.step.id])
            for record in records
        ],
        "comments": work.comments.filter(step="").select_related("by") if work else (),
        "comment_form": shown(CommentForm("")),
        "refused": refused,
        "refused_step": step_id,
    }
    status = 409 if is_stale else 400 if refused else 200
    return render(request, "coursework/gradebook/work.html", context, status=status)


def _guard(record: StepRecord, post: QueryDict | None) -> StaleGuard:
    if not record.overrides:
        return StaleGuard({}, post)
    last = record.overrides[-1]
    points = "taken back" if last.points is None else f"{last.scaled_to(record.step.points):g}"
    words = f"{points}, by {last.by or 'someone else'}: {last.reason}"
    return StaleGuard({"override": Stored("The override", last.pk, words)}, post)


def _change(
    request: SignedInRequest, assignment: Assignment, student: Enrolment, step_id: str, is_stale: bool
) -> forms.Form | None:
    """Returns the form if it was refused."""
    action, step = request.POST.get("action"), assignment.lab.step(step_id)
    form: forms.Form
    if step and action in ("override", "take-back"):
        if not (form := OverrideForm(step, request.POST, takes_back=action == "take-back")).is_valid() or is_stale:
            return form
        marks.override(work_of(assignment, student), step_id, request.user, **form.cleaned_data)
    elif (step or not step_id) and action == "comment":
        if not (form := CommentForm(step_id, request.POST)).is_valid():
            return form
        marks.add_comment(work_of(assignment, student), step_id, request.user, **form.cleaned_data)
    elif action == "remove-comment":
        _remove_comment(assignment, student, request.POST.get("comment", ""))
    else:
        raise BadRequest("No such action, or no such step.")
    return None


def _remove_comment(assignment: Assignment, student: Enrolment, asked: str) -> None:
    try:
        Comment.objects.filter(work__assignment=assignment, work__seat=student, pk=int(asked)).delete()
    except ValueError as error:
        raise BadRequest("No such comment.") from error
