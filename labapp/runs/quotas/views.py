"""The Usage page, and the page on which an instructor sets a course's quotas."""

from django.contrib import messages
from django.db.models import Count, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.forms import QuotaForm
from labapp.courses.models import courses_taught_by, open_courses_of
from labapp.runs.launching.floor import came_through_proxy
from labapp.runs.models import Run, State
from labapp.runs.quotas.ledger import quotas_of
from labapp.runs.quotas.seats import needs_seat
from labapp.runs.quotas.tokens import token_quota
from labapp.runs.scheduling.runners import Runners
from labapp.submissions.stale import atomic_post, guarded_form

HEAVIEST_USERS = 10


@require_safe
@never_cache
def usage_page(request: SignedInRequest) -> HttpResponse:
    user, now = request.user, timezone.now()
    by_course = [quotas_of(user.pk, course, now) for course in open_courses_of(user)]
    if not by_course and not needs_seat(user, via_proxy=came_through_proxy(request)):
        by_course = [quotas_of(user.pk, None, now)]
    has_model = bool(Runners().model_name)
    tokens = [token_quota(user.pk, quotas[0].course, now) if has_model else None for quotas in by_course]
    context = {"by_course": list(zip(by_course, tokens, strict=True)), "taught": courses_taught_by(user)}
    return render(request, "quotas/usage.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@atomic_post
def course_quotas(request: SignedInRequest, pk: int) -> HttpResponse:
    course = get_object_or_404(courses_taught_by(request.user), pk=pk)
    quota = quotas_of(request.user.pk, course, timezone.now())[-1]
    form, guard = guarded_form(request, lambda data: QuotaForm(data, instance=course))
    if form.is_valid() and not guard.changes:
        form.save()
        messages.success(
            request, "The quotas are saved. A sandbox that is open keeps the CPU seconds already set aside for it."
        )
        return redirect("course-quotas", course.pk)
    ended = Run.objects.filter(course=course, started_at__gte=quota.day.start, state=State.FINISHED)
    users = ended.values("owner__username").annotate(runs=Count("pk"), cpu_s=Sum("charged_cpu_s")).order_by("-cpu_s")
    context = {"course": course, "quota": quota, "form": form, "guard": guard, "users": users[:HEAVIEST_USERS]}
    return render(request, "quotas/course.html", context, status=guard.status(400 if form.errors else 200))
