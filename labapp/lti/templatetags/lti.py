from typing import Any

from django import template

from labapp.accounts.models import User
from labapp.courses.models import Course
from labapp.coursework.models import Assignment
from labapp.lti.models import Context, Platform
from labapp.lti.scores.standing import deliveries_in, tally

register = template.Library()


@register.inclusion_tag("lti/gradebook_notice.html")
def grade_return(course: Course, assignment: Assignment | None = None) -> dict[str, Any]:
    if not (context := Context.objects.filter(course=course).select_related("platform").first()):
        return {}
    deliveries = deliveries_in(course)
    return {
        "context": context,
        "tally": tally(deliveries.filter(link__assignment=assignment) if assignment else deliveries),
    }


@register.simple_tag
def connected_platforms(user: User) -> list[Platform]:
    return list(Platform.objects.filter(issuer__in=user.lti_connections.filter(is_revoked=False).values("issuer")))
