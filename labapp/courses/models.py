from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.db import connection, models
from django.urls import reverse

from labapp.accounts.models import OneTimeLink, User
from labapp.courses.limits import Limits, default_limits


class Course(models.Model):
    title = models.CharField(max_length=200)
    time_zone = models.CharField(max_length=64, blank=True, default="", db_default="")
    # An empty quota follows the site's default.
    student_sandboxes = models.PositiveIntegerField(null=True, blank=True)
    student_cpu_minutes = models.FloatField(null=True, blank=True)
    student_tokens = models.PositiveIntegerField(null=True, blank=True)
    course_sandboxes = models.PositiveIntegerField(null=True, blank=True)
    course_cpu_minutes = models.FloatField(null=True, blank=True)
    # The learning management system that its last roster came from, and by system, the grade headers seen there.
    lms = models.CharField(max_length=20, blank=True, default="", db_default="")
    lms_headers = models.JSONField(default=dict, blank=True)
    archived_at = models.DateTimeField(null=True, blank=True)  # From then on, no one joins, launches or answers.
    # By system and header, what that column is out of, as a roster or the instructor last said.
    lms_maxima = models.JSONField(default=dict, blank=True)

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
    lti_subject = _text(255)  # What the course's learning system calls them.
    # By learning management system, its identity cells by header, verbatim. They go back into its export.
    lms_cells = models.JSONField(default=dict, blank=True)
    # By field, what a roster import last said. A field that differs from this was changed by hand.
    imported = models.JSONField(default=dict, blank=True)
    dropped_at = models.DateTimeField(null=True, blank=True)  # Their work is kept.
    claimed_at = models.DateTimeField(null=True, blank=True)
    joined_by_code = models.BooleanField(default=False, db_default=False)  # Until it is matched with a roster's seat.
    # False if the account was there before it took this seat, took it as staff, or has ever been an instructor's.
    allows_reset = models.BooleanField(default=True, db_default=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["course", "user"], name="one_role_per_course"),)

    def __str__(self) -> str:
        listed_as = self.login or self.email or self.student_id or self.lti_subject
        return self.name or (self.user.username if self.user else listed_as)

    @property
    def is_staff(self) -> bool:
        return self.role in STAFF

    @property
    def is_instructor(self) -> bool:
        return self.role == Role.INSTRUCTOR

    @property
    def is_unmatched(self) -> bool:
        return self.joined_by_code and not (self.is_staff or self.dropped_at or self.lms_cells)

    @property
    def can_be_unmatched(self) -> bool:
        has_details = self.name or self.login or self.email or self.student_id
        return bool(self.user_id and has_details and not (self.is_staff or self.dropped_at or self.is_unmatched))


class SeatError(Exception):
    """Why a seat cannot be taken or changed, in words for the user."""


class JoinCode(models.Model):
    course = models.OneToOneField(Course, models.CASCADE, related_name="join_code")
    code = models.CharField(max_length=20, unique=True)

    def __str__(self) -> str:
        return self.code

    def get_absolute_url(self) -> str:
        return reverse("join", args=[self.code])


class SeatLink(OneTimeLink):
    """Claims a waiting seat. One that was made for a claimed seat resets its account's password."""

    seat = models.ForeignKey(Enrolment, models.CASCADE, related_name="links")
    by = models.ForeignKey(User, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return f"Seat link {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("seat-link", args=[self.code])

    @property
    def course(self) -> Course:
        return self.seat.course

    def still_holds(self) -> bool:
        user = self.seat.user
        if self.seat.dropped_at or not courses_taught_by(self.by).filter(pk=self.seat.course_id).exists():
            return False
        if user is None:
            return self.sent_to in ("", self.seat.email) and not self.course.archived_at
        return self.password_mark == user.password_mark and not why_no_reset(user, self.by)


class RosterDraft(models.Model):
    """A roster that was read and awaits confirmation. An instructor's next one replaces it."""

    by = models.OneToOneField(Enrolment, models.CASCADE, related_name="+")
    roster = models.JSONField()

    def __str__(self) -> str:
        return f"Roster draft {self.pk}"


def lock(course: Course) -> None:
    """Until the transaction ends, no one else changes its seats, labs or assignments. On SQLite, all take turns."""
    if connection.features.has_select_for_update:
        Course.objects.select_for_update(no_key=True).get(pk=course.pk)


def student_seats_seen_by(user: User) -> models.QuerySet[Enrolment]:
    """In the courses where they are on the staff. Dropped students are included, since their work is kept."""
    staffed = Enrolment.objects.filter(user=user, role__in=STAFF, dropped_at=None).values("course")
    return Enrolment.objects.filter(course__in=staffed, role=Role.STUDENT)


def students_of(user: User) -> models.QuerySet[User]:
    return User.objects.filter(pk__in=student_seats_seen_by(user).values("user"))


def open_courses_of(user: User) -> list[Course]:
    """The courses that they can launch for, with the one that they joined last first."""
    joined = Course.objects.filter(enrolments__user=user, enrolments__dropped_at=None, archived_at=None)
    return list(joined.order_by(models.F("enrolments__claimed_at").desc(nulls_last=True), "-enrolments__pk"))


def courses_taught_by(user: User) -> models.QuerySet[Course]:
    seats = Enrolment.objects.filter(user=user, role=Role.INSTRUCTOR, dropped_at=None)
    return Course.objects.filter(pk__in=seats.values("course")).order_by("pk")


def why_no_reset(user: User, instructor: User) -> str:
    """Whoever makes a reset link can use it, so the account must hold nothing but what they already oversee."""
    seats = list(user.enrolments.all())
    taught = set(courses_taught_by(instructor).values_list("pk", flat=True))
    if user.is_staff or user.is_superuser or any(seat.is_staff for seat in seats):
        reason = "belongs to a member of staff"
    elif any(seat.course_id not in taught for seat in seats):
        reason = "also has a seat in a course that you do not teach"
    elif not any(seat.allows_reset for seat in seats):
        reason = "was not made as a student's in a course of yours, or has been an instructor's"
    elif not user.is_active:
        return "This account is switched off."
    else:
        return ""
    return f"This account {reason}, so only the site's administrator can reset it."
