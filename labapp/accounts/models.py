from datetime import timedelta
from typing import Self

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.urls import reverse
from django.utils import timezone

from labapp.accounts.codes import as_written, digest_of, new_code

LINK_CODE_LENGTH = 16
RESET_LIFE = timedelta(hours=24)


class User(AbstractUser):
    """Signs in by username. The e-mail address is optional, since some rosters have none."""

    # Its holder opened a link that was mailed there. A reset is mailed to no other address.
    proven_email = models.CharField(max_length=254, blank=True, default="", db_default="")

    @property
    def password_mark(self) -> str:
        return digest_of(self.password)


class OneTimeLink(models.Model):
    """Only a digest of its code is stored, so it can be shown just once, by whatever made it."""

    digest = models.CharField(max_length=64, unique=True)
    made_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    sent_to = models.CharField(max_length=254, blank=True)  # Set only if it was mailed, and shown to no one.
    password_mark = models.CharField(max_length=64, blank=True)  # A link to an account ends with that password.

    code: str

    class Meta:
        abstract = True

    @classmethod
    def draw(cls, life: timedelta, **fields: object) -> Self:
        """Not yet saved."""
        code = new_code(LINK_CODE_LENGTH)
        link = cls(digest=digest_of(code), expires_at=timezone.now() + life, **fields)
        link.code = code
        return link

    @classmethod
    def find(cls, typed: str) -> Self | None:
        code = as_written(typed)
        link = cls._default_manager.filter(digest=digest_of(code), expires_at__gt=timezone.now()).first()
        if link is None or not link.still_holds():
            return None
        link.code = code
        return link

    def still_holds(self) -> bool:
        """Whether all that allowed it to be made is still so."""
        raise NotImplementedError

    def use_up(self) -> bool:
        """True for just one caller, who does the link's work in the same transaction."""
        return bool(self.find(self.code) and type(self)._default_manager.filter(pk=self.pk).delete()[0])


class AccountLink(OneTimeLink):
    class Purpose(models.TextChoices):
        RESET = "reset"
        ADDRESS = "address"

    user = models.ForeignKey(User, models.CASCADE, related_name="links")
    purpose = models.CharField(max_length=20, choices=Purpose)

    def __str__(self) -> str:
        return f"Account link {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("account-link", args=[self.code])

    def still_holds(self) -> bool:
        if self.purpose == self.Purpose.RESET and self.sent_to not in ("", self.user.proven_email):
            return False
        return self.user.is_active and self.password_mark == self.user.password_mark
