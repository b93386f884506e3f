"""Whoever once held an account must not keep a way into it."""

from django.dispatch import Signal

from labapp.accounts.models import User

# Sent with `user`. The API's tokens and the learning systems' links end on it.
access_revoked = Signal()


def revoke_access(user: User) -> None:
    """For a password that is changed or reset, and for an account that is switched off."""
    access_revoked.send(User, user=user)
