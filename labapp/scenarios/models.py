from contextlib import suppress

from django.db import models

from labapp.accounts.models import User
from labapp.courses.models import STAFF, Course, Enrolment
from sandboxes.authored.document import FileError
from sandboxes.authored.scenario_file import read_scenario
from sandboxes.scenario.scenario import Scenario


class CourseScenario(models.Model):
    """Its YAML is kept as typed."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="scenarios")
    name = models.CharField(max_length=40)
    source = models.TextField()
    is_shared = models.BooleanField(default=False)  # The course's students can read and launch it.

    class Meta:
        ordering = ("name",)
        constraints = (models.UniqueConstraint(fields=["course", "name"], name="one_scenario_per_name"),)

    def __str__(self) -> str:
        return self.name

    @property
    def offer_key(self) -> str:
        """What the Launch page calls it. No task's name has a dot."""
        return f"scenario.{self.pk}"

    @property
    def scenario(self) -> Scenario | None:
        """None if this release cannot read it."""
        with suppress(FileError):
            return read_scenario(self.source)
        return None


def scenarios_offered_to(user: User) -> dict[str, Scenario]:
    """Those that their open courses share, and all in the courses that they teach, each by its `offer_key`."""
    seats = Enrolment.objects.filter(user=user, dropped_at=None, course__archived_at=None)
    shared = models.Q(course__in=seats.values("course"), is_shared=True)
    rows = CourseScenario.objects.filter(shared | models.Q(course__in=seats.filter(role__in=STAFF).values("course")))
    return {row.offer_key: scenario for row in rows if (scenario := row.scenario)}
