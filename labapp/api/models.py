import secrets

from django.db import models
from django.utils import timezone

from labapp.accounts.codes import digest_of
from labapp.accounts.models import User

MAX_TOKENS = 20
PREFIX = "sbl_"  # So that a scanner can find one that was committed by mistake.


class Token(models.Model):
    """Lets a program act as its user. Only a digest is stored, so the secret can be shown just once."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=60)
    digest = models.CharField(max_length=64, unique=True)
    made_at = models.DateTimeField(default=timezone.now)
    used_on = models.DateField(null=True)  # Only the day, so that a read seldom writes.

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def issue(cls, user: User, name: str) -> str:
        """Returns the secret."""
        secret = PREFIX + secrets.token_urlsafe(32)
        cls.objects.create(user=user, name=name, digest=digest_of(secret))
        return secret


def revoke_tokens(user: User, **signal: object) -> None:
    user.tokens.all().delete()
