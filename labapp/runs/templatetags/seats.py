"""What a page that launches says about its viewer's courses."""

from typing import Any

from django import template

from labapp.courses.models import open_courses_of
from labapp.runs.launching.floor import came_through_proxy
from labapp.runs.quotas.seats import NO_SEAT, needs_seat, usual_course

register = template.Library()


@register.inclusion_tag("quotas/course_choice.html", takes_context=True)
def course_choice(context: template.Context) -> dict[str, Any]:
    """A form's choice of course, for someone who is in several. `chosen_course` reads it."""
    request = context["request"]
    courses = open_courses_of(request.user)
    sent = [course for course in courses if str(course.pk) == request.POST.get("course")]
    return {"courses": courses, "selected": sent[0] if sent else usual_course(request.user, courses)}


@register.inclusion_tag("quotas/seat_notice.html", takes_context=True)
def seat_notice(context: template.Context) -> dict[str, str]:
    """Tells someone who cannot launch before they fill a form in. A form that was sent has its own refusal."""
    request = context["request"]
    is_needed = request.method != "POST" and needs_seat(request.user, via_proxy=came_through_proxy(request))
    return {"refusal": NO_SEAT if is_needed and not open_courses_of(request.user) else ""}
