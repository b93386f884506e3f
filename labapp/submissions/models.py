from datetime import timedelta

from django.db import models
from django.utils import timezone

KEPT_FOR = timedelta(hours=24)


class Submission(models.Model):
    """A form that is being answered, or that changed something. A row tells nothing to whoever lacks that form."""

    digest = models.CharField(max_length=64, primary_key=True)
    received_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Null while the view runs. Empty if it failed after it had stored something, or if the response was erased.
    encrypted_response = models.TextField(null=True)  # noqa: DJ001

    def __str__(self) -> str:
        return f"Submission {self.digest[:8]}"


def forget_old_submissions() -> None:
    old = Submission.objects.filter(received_at__lt=timezone.now() - KEPT_FOR)
    if old.exists():  # Reading takes no turn among the writers.
        old.delete()


def erase_responses() -> None:
    """Nobody can tell whom an encrypted page names, so all go. The rows stay, and a repeat still does nothing."""
    Submission.objects.filter(encrypted_response__isnull=False).update(encrypted_response="")
