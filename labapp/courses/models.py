from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.db import models
from django.urls import reverse

from labapp.accounts.models import User
from labapp.courses.limits import Limits, default_limits


class Course(models.Model):
    title = models.CharField(max_length=200)
    time_zone = models.CharField(max_length=64, blank=True, default="", db_default="")
    # An empty quota follows the site's default.
    student_sandboxes = models.PositiveIntegerField(null=True, blank=True)
    student_cpu_minutes = models.FloatField(null=True, blank=True)
    course_sandboxes = models.PositiveIntegerField(null=True, blank=True)
    course_cpu_minutes = models.FloatField(null=True, blank=True)
    # The learning management system that its last roster came from, and by system, the grade headers seen there.
    lms = models.CharField(max_length=20, blank=True, default="", db_default="")
    lms_headers = models.JSONField(default=dict, blank=True)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("course", args=[self.pk])

    @property
    def students(self) -> "models.QuerySet[Enrolment]":
        return self.enrolments.filter(role=Role.STUDENT, dropped_at=None).select_related("user")

    @property
    def limits(self) -> Limits:
        chosen = {name: value for name in Limits.model_fields if (value := getattr(self, name)) is not None}
        return default_limits().model_copy(update=chosen)

    @property
    def zone(self) -> tzinfo:
        """UTC if it has none, or one that this machine does not know."""
        try:
            return ZoneInfo(self.time_zone) if self.time_zone else UTC
        except (ZoneInfoNotFoundError, ValueError):
            return UTC


class Role(models.TextChoices):
    INSTRUCTOR = "instructor"
    ASSISTANT = "assistant"
    STUDENT = "student"


STAFF = (Role.INSTRUCTOR, Role.ASSISTANT)


def _text(max_length: int) -> "models.CharField[str, str]":
    return models.CharField(max_length=max_length, blank=True, default="", db_default="")


class Enrolment(models.Model):
    """A seat in a course. A roster makes seats and never touches an account: each person claims their own seat."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="enrolments")
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="enrolments")
    role = models.CharField(max_length=20, choices=Role)
    section = _text(200)
    # As this course knows them, which says nothing about the account.
    name = _text(200)
    login = _text(200)
    email = _text(254)
    student_id = _text(200)
    # By learning management system, its identity cells by header, verbatim. They go back into its export.
    lms_cells = models.JSONField(default=dict, blank=True)
    dropped_at = models.DateTimeField(null=True, blank=True)  # Their work is kept.

    class Meta:
        constraints = (models.UniqueConstraint(fields=["course", "user"], name="one_role_per_course"),)

    def __str__(self) -> str:
        return self.name or (self.user.username if self.user else self.login or self.email or self.student_id)

    @property
    def is_staff(self) -> bool:
        return self.role in STAFF

    @property
    def is_instructor(self) -> bool:
        return self.role == Role.INSTRUCTOR


class RosterDraft(models.Model):
    """A roster that was read and awaits confirmation. An instructor's next one replaces it."""

    by = models.OneToOneField(Enrolment, models.CASCADE, related_name="+")
    roster = models.JSONField()

    def __str__(self) -> str:
        return f"Roster draft {self.pk}"


def students_of(instructor: User) -> models.QuerySet[User]:
    taught = Enrolment.objects.filter(user=instructor, role=Role.INSTRUCTOR).values("course")
    return User.objects.filter(pk__in=Enrolment.objects.filter(course__in=taught, role=Role.STUDENT).values("user"))


def course_of(user: User) -> Course | None:
    """The course that their launches are charged to: the one that they joined last."""
    enrolment = Enrolment.objects.filter(user=user).select_related("course").order_by("pk").last()
    return enrolment.course if enrolment else None


def courses_taught_by(user: User) -> models.QuerySet[Course]:
    return Course.objects.filter(enrolments__user=user, enrolments__role=Role.INSTRUCTOR).order_by("pk")
