from typing import Any

from django import template

from labapp.courses.models import Course
from labapp.coursework.gradebook.change_views import changes_in

register = template.Library()


@register.inclusion_tag("coursework/gradebook/changes_notice.html")
def score_changes_notice(course: Course) -> dict[str, Any]:
    """For staff's pages, until an instructor has read the list."""
    return {
        "course": course,
        "students": changes_in(course).filter(is_read=False).values("work__seat").distinct().count(),
    }
