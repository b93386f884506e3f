from django.db import models
from django.urls import reverse

from labapp.accounts.models import User
from sandboxes.policy.posture import Posture

MAX_NAME_CHARS = 40
MAX_SAVED_POSTURES = 100


class SavedPosture(models.Model):
    """A run keeps its own copy of the values, so editing or deleting this changes no result."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="postures")
    name = models.CharField(max_length=MAX_NAME_CHARS)
    values = models.JSONField()
    unmodelled = models.JSONField(default=list)  # What it leaves out of the container that it was read from.

    class Meta:
        ordering = ("name",)
        constraints = (models.UniqueConstraint(fields=["owner", "name"], name="one_posture_per_name"),)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("posture", args=[self.pk])

    @property
    def offer_key(self) -> str:
        """What the Launch page calls it."""
        return f"saved-{self.pk}"

    @property
    def posture(self) -> Posture:
        return Posture.parse(self.values)
