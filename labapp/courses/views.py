"""The list of one's courses, a new course, and a course's settings."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from labapp.accounts.forms import posted
from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import INSTRUCTORS, access_seat, may_create_courses
from labapp.courses.forms import CourseForm
from labapp.courses.founding import found_course
from labapp.courses.models import Course, Role
from labapp.submissions.stale import atomic_post, guarded_form


@require_safe
def courses(request: SignedInRequest) -> HttpResponse:
    is_student = Q(course__enrolments__role=Role.STUDENT, course__enrolments__dropped_at=None)
    seats = (
        request.user.enrolments.filter(dropped_at=None)
        .select_related("course")
        .annotate(students=Count("course__enrolments", filter=is_student))
        .order_by("-course")
    )
    context = {
        "seats": [seat for seat in seats if not seat.course.archived_at],
        "archived": [seat for seat in seats if seat.course.archived_at],
        "may_create": may_create_courses(request.user),
    }
    return render(request, "courses/list.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def new_course(request: SignedInRequest) -> HttpResponse:
    if not may_create_courses(request.user):
        raise PermissionDenied("Only an instructor can create a course.")
    form = CourseForm(posted(request))
    if form.is_valid():
        return redirect(found_course(form.instance, request.user))
    return render(request, "courses/new.html", {"form": form}, status=400 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@atomic_post
def course_settings(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, INSTRUCTORS)
    # A copy of its own, since a form writes even a refused title into its instance.
    form, guard = guarded_form(request, lambda data: CourseForm(data, instance=Course.objects.get(pk=pk)))
    if form.is_valid() and not guard.changes:
        form.save()
        messages.success(request, "The settings are saved.")
        return redirect("course-settings", pk)
    context = {"seat": seat, "tab": "course-settings", "form": form, "guard": guard}
    return render(request, "courses/settings.html", context, status=guard.status(400 if form.errors else 200))


@require_POST
def archive(request: SignedInRequest, pk: int) -> HttpResponse:
    """Closes a course to joining, launches and answers, or with `reopen`, opens it again. Nothing is deleted."""
    access_seat(request.user, pk, INSTRUCTORS)
    if "reopen" in request.POST:
        Course.objects.filter(pk=pk).update(archived_at=None)
        messages.success(request, "The course is open again.")
    else:
        Course.objects.filter(pk=pk, archived_at=None).update(archived_at=timezone.now())
        messages.success(request, "The course is archived. Its work and grades are kept.")
    return redirect("course-settings", pk)
