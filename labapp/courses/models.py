from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.db import models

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

    def __str__(self) -> str:
        return self.title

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
    STUDENT = "student"


class Enrolment(models.Model):
    course = models.ForeignKey(Course, models.CASCADE, related_name="enrolments")
    user = models.ForeignKey(User, models.CASCADE, related_name="enrolments")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["course", "user"], name="one_role_per_course"),)

    def __str__(self) -> str:
        return f"{self.user}, {self.role} in {self.course}"


def students_of(instructor: User) -> models.QuerySet[User]:
    taught = Enrolment.objects.filter(user=instructor, role=Role.INSTRUCTOR).values("course")
    return User.objects.filter(pk__in=Enrolment.objects.filter(course__in=taught, role=Role.STUDENT).values("user"))


def course_of(user: User) -> Course | None:
    """The course that their launches are charged to: the one that they joined last."""
    enrolment = Enrolment.objects.filter(user=user).select_related("course").order_by("pk").last()
    return enrolment.course if enrolment else None


def courses_taught_by(user: User) -> models.QuerySet[Course]:
    return Course.objects.filter(enrolments__user=user, enrolments__role=Role.INSTRUCTOR).order_by("pk")
