"""The demo course's assignments. It gets no runs and no grades."""

from django.conf import settings
from django.db import transaction

from labapp.courses.demo import COURSE_TITLE
from labapp.courses.models import Course, Role
from labapp.coursework.assignments.assigning import assign_missing
from labapp.coursework.labs.shipped import campaign_sources, shipped_sources
from labapp.coursework.models import DemoSeeding


@transaction.atomic
def seed_demo_course() -> None:
    """Once for each database, and only while nobody else can reach the site."""
    demos = Course.objects.filter(title=COURSE_TITLE, enrolments__user__username=Role.INSTRUCTOR.value)
    if not settings.LAB_IS_SHARED and not DemoSeeding.objects.exists() and (course := demos.order_by("pk").first()):
        assign_missing(course, campaign_sources() | shipped_sources())
        DemoSeeding.objects.create()
