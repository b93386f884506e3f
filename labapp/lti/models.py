from datetime import datetime

from django.db import models
from django.urls import reverse
from django.utils import timezone

from labapp.accounts.models import OneTimeLink, User
from labapp.courses.models import Course
from labapp.coursework.models import Assignment, Work
from labapp.lti.addresses import MAX_URL_CHARS, origin_of


class Platform(models.Model):
    """A learning system that an administrator has registered."""

    name = models.CharField(max_length=200)
    issuer = models.CharField(max_length=255)
    client_id = models.CharField(max_length=255)
    auth_url = models.CharField(max_length=MAX_URL_CHARS)
    token_url = models.CharField(max_length=MAX_URL_CHARS)
    keys_url = models.CharField(max_length=MAX_URL_CHARS)
    audience = models.CharField(max_length=MAX_URL_CHARS, blank=True)
    other_urls = models.TextField(blank=True)  # One on each line.

    class Meta:
        ordering = ("pk",)
        constraints = (models.UniqueConstraint(fields=["issuer", "client_id"], name="one_platform_per_client"),)

    def __str__(self) -> str:
        return self.name

    @property
    def origins(self) -> set[str]:
        """The lab calls no others for it."""
        urls = [self.issuer, self.auth_url, self.token_url, self.keys_url, *self.other_urls.split()]
        return set(map(origin_of, urls)) - {""}


class Deployment(models.Model):
    """One installation of the lab in a platform. Some platforms let any of their customers make one."""

    platform = models.ForeignKey(Platform, models.CASCADE, related_name="deployments")
    key = models.CharField(max_length=255)
    is_allowed = models.BooleanField()

    class Meta:
        ordering = ("pk",)
        constraints = (models.UniqueConstraint(fields=["platform", "key"], name="one_deployment_per_key"),)

    def __str__(self) -> str:
        return self.key


class SigningKey(models.Model):
    """The lab's own. It is in the database, so that every machine and every backup has it."""

    private_pem = models.TextField()
    public_pem = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Signing key {self.pk}"


class Invitation(OneTimeLink):
    """The address with which one platform asks to be registered."""

    by = models.ForeignKey(User, models.CASCADE, related_name="+")
    # What the platform sent when it opened the address. Its token is forgotten once it is used.
    configuration_url = models.CharField(max_length=MAX_URL_CHARS, blank=True)
    token = models.TextField(blank=True)
    # What its configuration names beyond its own origin, which the administrator must confirm too.
    issuer = models.CharField(max_length=255, blank=True)
    other_origins = models.JSONField(default=list)
    is_done = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Invitation {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("lti-register", args=[self.code])

    def still_holds(self) -> bool:
        return self.by.is_staff and self.by.is_active

    @property
    def origin(self) -> str:
        return origin_of(self.configuration_url)


class Connection(models.Model):
    """A platform's user may enter this account. It was made for them, or they signed in to it and said so."""

    issuer = models.CharField(max_length=255)
    subject = models.CharField(max_length=255)
    user = models.ForeignKey(User, models.CASCADE, related_name="lti_connections")
    # The row stays, or the holder of a switched-off account would get a new one with their next click.
    is_revoked = models.BooleanField(default=False)

    class Meta:
        ordering = ("pk",)
        constraints = (models.UniqueConstraint(fields=["issuer", "subject", "user"], name="one_connection_each"),)

    def __str__(self) -> str:
        return f"Connection {self.pk}"


def revoke_connections(user: User, **signal: object) -> None:
    user.lti_connections.update(is_revoked=True)


class Context(models.Model):
    """A platform's course, and the one here that stands for it."""

    platform = models.ForeignKey(Platform, models.CASCADE, related_name="contexts")
    key = models.CharField(max_length=255)
    course = models.OneToOneField(Course, models.CASCADE, related_name="lti_context")
    title = models.CharField(max_length=200)
    members_url = models.CharField(max_length=MAX_URL_CHARS, blank=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["platform", "key"], name="one_context_per_key"),)

    def __str__(self) -> str:
        return self.title


class Link(models.Model):
    """One place in a platform's course that opens an assignment. It has a column there if it has `line_item_url`."""

    context = models.ForeignKey(Context, models.CASCADE, related_name="links")
    key = models.CharField(max_length=255)
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="lti_links")
    title = models.CharField(max_length=200, blank=True)
    line_item_url = models.CharField(max_length=MAX_URL_CHARS, blank=True)

    class Meta:
        ordering = ("assignment", "pk")
        constraints = (models.UniqueConstraint(fields=["context", "key"], name="one_link_per_key"),)

    def __str__(self) -> str:
        return self.title or str(self.assignment)


class Delivery(models.Model):
    """The outbox. A row holds the newest score for one column and student, so no older one is left to be sent."""

    class Progress(models.TextChoices):
        """LTI's `gradingProgress`."""

        GRADED = "FullyGraded"
        UNMARKED = "PendingManual"
        NO_SCORE = "NotReady"

    link = models.ForeignKey(Link, models.CASCADE, related_name="deliveries")
    work = models.ForeignKey(Work, models.CASCADE, related_name="deliveries")
    progress = models.CharField(max_length=20, choices=Progress)
    points = models.FloatField(null=True)
    maximum = models.FloatField()
    is_complete = models.BooleanField()
    submitted_at = models.DateTimeField(null=True)
    version = models.PositiveIntegerField(default=0)  # It grows whenever the row is queued.

    due_at = models.DateTimeField(null=True, db_index=True)  # None once it has arrived, or been given up.
    leased_until = models.DateTimeField(default=timezone.now)  # No one sends it before then.
    tries = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=500, blank=True)
    sent = models.CharField(max_length=60, blank=True)  # What last arrived, as `words` had it.
    sent_at = models.DateTimeField(null=True)
    sent_to = models.CharField(max_length=255, blank=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["link", "work"], name="one_delivery_per_work"),)

    def __str__(self) -> str:
        return self.words

    @property
    def words(self) -> str:
        if self.points is None:
            return "Pending a mark" if self.progress == self.Progress.UNMARKED else "No score"
        return f"{self.points:g} of {self.maximum:g}"

    @staticmethod
    def queued(now: datetime) -> dict[str, object]:
        """The update that has rows sent as soon as may be."""
        return {"due_at": now, "tries": 0, "error": "", "version": models.F("version") + 1}
