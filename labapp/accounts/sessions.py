"""A websocket is authenticated once, as it opens. This is how it asks again."""

from collections.abc import Mapping
from typing import Any

from django.contrib.auth import HASH_SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore

from labapp.accounts.models import User


def is_still_signed_in(scope: Mapping[str, Any]) -> bool:
    """False after signing out, a new password, or the closing of the account."""
    user = User.objects.filter(pk=scope["user"].pk, is_active=True).first()
    session = SessionStore(scope["session"].session_key)
    return user is not None and session.get(HASH_SESSION_KEY) == user.get_session_auth_hash()
