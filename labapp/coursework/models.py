import secrets

from django.db import models
from django.urls import reverse
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.models import Course, Enrolment
from labapp.coursework.labs.lab import Lab, parse_lab
from labapp.coursework.labs.steps.base import Remark, Variant
from labapp.runs.models import Launch, Run


class CourseLab(models.Model):
    """A lab that a course's instructors wrote or changed. Its YAML is kept as typed."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="labs")
    name = models.CharField(max_length=40)
    source = models.TextField()
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ("name",)
        constraints = (models.UniqueConstraint(fields=["course", "name"], name="one_lab_per_name"),)

    def __str__(self) -> str:
        return self.name


def new_seed() -> str:
    return secrets.token_hex(16)


class Assignment(models.Model):
    course = models.ForeignKey(Course, models.CASCADE, related_name="assignments")
    title = models.CharField(max_length=200)
    source = models.TextField()  # The lab as it was assigned. Only a regrade replaces it.
    renamed_to = models.CharField(max_length=40, blank=True)  # Its lab's name, if that has changed since `source`.
    # By the key of a Rewording, the text that an instructor said means the same. Empty if they said that none does.
    corrections = models.JSONField(default=dict, blank=True)
    copy_of = models.BigIntegerField(null=True, blank=True)  # The id of the first in a line of copies to next term.
    needs_upgrade = models.BooleanField(default=False)  # Its scores are an earlier release's. See `upgrade`.
    seed = models.CharField(max_length=32, default=new_seed)
    opens_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, blank=True)
    closes_at = models.DateTimeField(null=True, blank=True)
    late_percent = models.PositiveSmallIntegerField(default=0)
    is_late_daily = models.BooleanField(default=False)  # Off for each 24 hours begun, and not just once.
    attempts = models.PositiveSmallIntegerField(null=True, blank=True)  # For each step. None is no limit.
    exam_minutes = models.PositiveSmallIntegerField(null=True, blank=True)  # Set for an exam, which always closes.
    # By learning management system, the header of its column for this assignment, verbatim.
    lms_headers = models.JSONField(default=dict, blank=True)

    class Meta:
        ordering = ("opens_at", "pk")

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("lab", args=[self.pk])

    @property
    def lab(self) -> Lab:
        return parse_lab(self.source)

    @property
    def lineage(self) -> int:
        """The same for an assignment and for its copies in later terms."""
        return self.copy_of or self.pk

    @property
    def lab_name(self) -> str:
        """The course's lab that a regrade would give it."""
        return self.renamed_to or self.lab.name


class Extension(models.Model):
    """An empty date leaves the assignment's own."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="extensions")
    seat = models.ForeignKey(Enrolment, models.CASCADE, related_name="extensions")
    due_at = models.DateTimeField(null=True, blank=True)
    closes_at = models.DateTimeField(null=True, blank=True)
    extra_attempts = models.PositiveSmallIntegerField(default=0)
    extra_minutes = models.PositiveSmallIntegerField(default=0, db_default=0)  # On an exam's clock.

    class Meta:
        constraints = (models.UniqueConstraint(fields=["assignment", "seat"], name="one_extension_per_seat"),)

    def __str__(self) -> str:
        return f"Extension {self.pk}"


class Work(models.Model):
    """One person's work on one assignment. Staff may try a lab too: class figures count only students' seats."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="works")
    seat = models.ForeignKey(Enrolment, models.CASCADE, related_name="works")
    number = models.PositiveIntegerField()
    # The step that they last opened or acted on, since when, and when they last acted.
    step = models.CharField(max_length=40, blank=True)
    step_since = models.DateTimeField(default=timezone.now)
    active_at = models.DateTimeField(default=timezone.now)
    hints = models.JSONField(default=dict)  # By step, how many they have opened.
    # An exam's clock. `ends_at` follows from their terms, and is stored because every request asks for it.
    started_at = models.DateTimeField(null=True)
    handed_in_at = models.DateTimeField(null=True)
    ends_at = models.DateTimeField(null=True, db_index=True)
    # Sums over its scores. `points` is None until there is one.
    points = models.FloatField(null=True)
    unmarked = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["assignment", "seat"], name="one_work_per_seat"),
            models.UniqueConstraint(fields=["assignment", "number"], name="one_work_per_number"),
        )

    def __str__(self) -> str:
        return f"Work {self.pk}"

    @property
    def variant(self) -> Variant:
        return Variant(self.assignment.seed, self.number)


class Standing(models.TextChoices):
    RUNNING = "running"
    # A run was cancelled or was a lab error, or the runs decided nothing. It can be run again, and keeps its time.
    INTERRUPTED = "interrupted"
    OUTDATED = "outdated"  # The step now asks something else, so the attempt is given back.
    UNMARKED = "unmarked"
    GRADED = "graded"


class Attempt(models.Model):
    """One answer to one step. It counts from `made_at`, however long its runs wait in line."""

    work = models.ForeignKey(Work, models.CASCADE, related_name="attempts")
    step = models.CharField(max_length=40)
    answer = models.JSONField(default=dict)
    made_at = models.DateTimeField(default=timezone.now)
    runs = models.ManyToManyField(Run, related_name="attempts")
    # The outdated attempt that it was made in place of. It has that one's time, if its own would have been late.
    replaces = models.OneToOneField("self", models.SET_NULL, null=True, related_name="+")
    was_cancelled_midway = models.BooleanField(default=False)  # Its owner could see results by then, so it is used.
    is_set_aside = models.BooleanField(default=False)  # It needed an extension that was withdrawn, and earns nothing.
    # What grading made of it. A regrade works all of these out again.
    standing = models.CharField(max_length=20, choices=Standing, default=Standing.RUNNING, db_index=True)
    share = models.FloatField(null=True)
    feedback = models.JSONField(default=list)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    predicted = models.JSONField(default=list)
    mispredicted = models.JSONField(default=list)

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"Attempt {self.pk}"

    @property
    def remarks(self) -> list[Remark]:
        return [Remark.model_validate(remark) for remark in self.feedback]


class StepLaunch(models.Model):
    """A launch that a step made."""

    work = models.ForeignKey(Work, models.CASCADE, related_name="launches")
    step = models.CharField(max_length=40)
    launch = models.OneToOneField(Launch, models.CASCADE, related_name="step_launch")

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"{self.launch}, for {self.step}"


class Mark(models.Model):
    """Points given by staff. Rows are only added, so they are the history, and the last of each kind holds.

    With an attempt, it marks that free text, and the late penalty applies. With none, it overrides the step's score.
    """

    work = models.ForeignKey(Work, models.CASCADE, related_name="marks")
    step = models.CharField(max_length=40)
    attempt = models.ForeignKey(Attempt, models.CASCADE, null=True, related_name="marks")
    points = models.FloatField(null=True)  # None takes an override back.
    out_of = models.FloatField(null=True)  # The step's points when it was given.
    reason = models.CharField(max_length=500, blank=True)
    by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"Mark {self.pk}"

    def scaled_to(self, step_points: float) -> float:
        """The same share of the step, whatever the step is worth now."""
        scale = step_points / self.out_of if self.out_of else 1
        return min(round((self.points or 0) * scale, 2), step_points)


class Comment(models.Model):
    """From staff to the student. With no step, it is about the whole work."""

    work = models.ForeignKey(Work, models.CASCADE, related_name="comments")
    step = models.CharField(max_length=40, blank=True)
    text = models.TextField()
    by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"Comment {self.pk}"


class Score(models.Model):
    """What a step's attempts and marks come to. Only `grading.rescore` writes it."""

    work = models.ForeignKey(Work, models.CASCADE, related_name="scores")
    step = models.CharField(max_length=40)
    standing = models.CharField(max_length=20, choices=Standing)  # The last attempt's, unless any awaits a mark.
    unmarked = models.PositiveSmallIntegerField(default=0)  # The answers that await one. None do under an override.
    points = models.FloatField()
    earned_points = models.FloatField()  # By the best attempt, before any override.
    late_percent = models.PositiveSmallIntegerField()  # Taken off that attempt.
    is_overridden = models.BooleanField()
    is_solved = models.BooleanField()  # An attempt had full marks before any penalty.
    attempts_used = models.PositiveIntegerField()
    attempt = models.ForeignKey(Attempt, models.SET_NULL, null=True, related_name="+")  # The best.
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")  # Its evidence.

    class Meta:
        constraints = (models.UniqueConstraint(fields=["work", "step"], name="one_score_per_step"),)

    def __str__(self) -> str:
        return f"{self.step}: {self.points:g}"


class ScoreChange(models.Model):
    """What an upgrade did to a stored score, for staff to read. Points of None are no score."""

    class Cause(models.TextChoices):
        OVER_MAXIMUM = "over_maximum", "The override was more than the step is worth."
        UNDECIDED = "undecided", "Predictions that the runs did not decide had earned points."
        GIVEN_BACK = "given_back", "The step changed after they answered, so they have the attempt back."
        UNMARKED = "unmarked", "An earlier written answer was never marked, and is now in the queue."
        BEYOND_TERMS = "beyond_terms", "They made an attempt past their present limit or close, and it still counts."
        REWORDED = "reworded", "They answered another wording, which was taken for the same question."

    work = models.ForeignKey(Work, models.CASCADE, related_name="score_changes")
    step = models.CharField(max_length=40)
    before = models.FloatField(null=True)
    after = models.FloatField(null=True)
    cause = models.CharField(max_length=20, choices=Cause)
    is_read = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Score change {self.pk}"


class DemoSeeding(models.Model):
    """Says that the demo course was given its assignments, so that deleted ones do not come back."""

    made_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Demo seeding {self.pk}"
