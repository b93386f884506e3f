"""Leads a verified launch to its assignment. It asks only what it cannot know: whose account, which course or lab."""

from csp.decorators import csp_replace
from django.contrib import auth, messages
from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from labapp.accounts.forms import posted
from labapp.accounts.links import secret_page
from labapp.accounts.models import User
from labapp.courses.founding import found_course
from labapp.courses.models import Course, Enrolment, Role, SeatError
from labapp.courses.moments import spoken
from labapp.coursework.assignments.assigning import USUAL_ATTEMPTS, assign_missing
from labapp.coursework.assignments.next_term import CopyForm, copy_course
from labapp.coursework.authoring.library import labs_of
from labapp.coursework.models import Assignment
from labapp.lti.frames import keeping_opener, refusal
from labapp.lti.launching import linking, picking, seating
from labapp.lti.launching.arrival import Arrival
from labapp.lti.launching.message import LaunchError
from labapp.lti.launching.verifying import AGAIN
from labapp.lti.models import Context
from labapp.runs.scheduling.runners import Runners

NOT_SET_UP = "Your instructor has yet to set this up. They need to open the link once, and then it works for you."


@csp_replace({"form-action": ["*"]})  # A lab that is picked goes back to the platform in a form.
@secret_page
def arrive(request: HttpRequest, mark: str) -> HttpResponse:
    arrival = Arrival.of(request)
    if not arrival or arrival.user_pk not in (None, request.user.pk):
        return refusal(request, f"This launch has been used, or has expired. {AGAIN}", 400)
    try:
        with transaction.atomic():
            return keeping_opener(_lead_on(request, arrival) if arrival.user_pk else _sign_in(request, arrival))
    except (LaunchError, SeatError) as error:
        return refusal(request, str(error))


def _sign_in(request: HttpRequest, arrival: Arrival) -> HttpResponse:
    platform, message, context = arrival.platform, arrival.message, arrival.context
    if not context and message.role != Role.INSTRUCTOR:
        raise LaunchError(NOT_SET_UP)
    known = seating.identify(platform, message, context.course if context else None)
    present = request.user if isinstance(request.user, User) else None
    if present and present != known.holder and seating.is_someone_elses(platform, message, present):
        present = None
    offered = present if known.holder in (None, present) else None
    choice, user, is_new = request.POST.get("account"), known.user, False
    if not user:
        if choice == "sign-in":
            auth.logout(request)
            return redirect_to_login(request.path)
        if offered and choice == f"connect-{offered.pk}":
            user = offered
        elif not known.holder and (choice == "new" or not (present or known.may_have_account)):
            user, is_new = seating.new_account(message), True
        else:
            page = {"platform": platform, "message": message, "offered": offered, "is_held": bool(known.holder)}
            return render(request, "lti/whose_account.html", page)
        seating.connect(platform, message, user)
    if context:
        seating.take_seat(context.course, message, user, is_new=is_new)
    auth.login(request, user)
    arrival.user_pk = user.pk
    arrival.keep()
    return redirect(request.path)


def _lead_on(request: HttpRequest, arrival: Arrival) -> HttpResponse:
    assert isinstance(request.user, User)
    message = arrival.message
    if not (context := arrival.context):
        return _choose_course(request, arrival, request.user)
    seat = seating.take_seat(context.course, message, request.user)
    linking.note_services(context, message)
    if message.picking:
        return _choose_lab(request, arrival, context, seat)
    if assignment := linking.linked_assignment(context, message):
        linking.note_link(context, message, assignment, seat)
        return _open(request, assignment, seat)
    if message.custom.assignment or message.grades.lineitem:
        if seat.is_instructor:
            return _choose_lab(request, arrival, context, seat)
        messages.warning(request, NOT_SET_UP)
    return redirect(context.course)


def _open(request: HttpRequest, assignment: Assignment, seat: Enrolment) -> HttpResponse:
    if seat.is_staff or assignment.opens_at <= timezone.now():
        return redirect(assignment)
    messages.warning(request, f"That lab opens {spoken(assignment.opens_at, assignment.course.zone)}.")
    return redirect(assignment.course)


def _choose_course(request: HttpRequest, arrival: Arrival, user: User) -> HttpResponse:
    message, choice = arrival.message, request.POST.get("course")
    source, free = linking.copied_course(user, message), list(linking.free_courses(user))
    form = CopyForm(user, source, posted(request) if choice == "copy" else None) if source else None
    course = next((course for course in free if str(course.pk) == choice), None)
    if choice == "new":
        course = found_course(Course(title=message.course_title), user)
    elif source and form and form.is_valid():
        course = copy_course(source, user, form.cleaned_data["title"], form.days)
    if course:
        linking.link_course(arrival.platform, message, course)
        return redirect(request.path)
    if form:
        form.initial = {"title": message.course_title, "first_day": timezone.localdate().isoformat()}
    page = {"platform": arrival.platform, "message": message, "source": source, "form": form, "free": free}
    return render(request, "lti/which_course.html", page, status=400 if form and form.errors else 200)


def _choose_lab(request: HttpRequest, arrival: Arrival, context: Context, seat: Enrolment) -> HttpResponse:
    if not seat.is_instructor:
        raise LaunchError("Only an instructor of this course can pick its labs.")
    course, message = context.course, arrival.message
    kind, _, name = request.POST.get("lab", "").partition(":")
    if kind == "new":
        assign_missing(course, [name], USUAL_ATTEMPTS)
    assigned = list(course.assignments.all())
    chosen = next((each for each in assigned if name == (each.lab.name if kind == "new" else str(each.pk))), None)
    if not chosen:
        taken, has_model = {each.lab_name for each in assigned}, Runners().model_name
        labs = [entry.lab for entry in labs_of(course) if entry.is_sound and entry.name not in taken]
        offered = [lab for lab in labs if has_model or not lab.needs_model]
        page = {"context": context, "assigned": assigned, "labs": offered, "suggested": message.custom.lab}
        return render(request, "lti/which_lab.html", page)
    if not message.picking:
        linking.note_link(context, message, chosen, seat)
        return redirect("assignment-settings", chosen.pk)
    answer = picking.answer_for(request, arrival, chosen)
    if arrival.frame:
        picking.leave_for_frame(arrival.frame, answer)
    page = {"answer": answer, "assignment": chosen, "platform": context.platform}
    return render(request, "lti/picked.html" if arrival.frame else "lti/answer.html", page)
