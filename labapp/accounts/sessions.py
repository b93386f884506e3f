"""Whose sessions are stored, and whether an open websocket's still holds."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.contrib.auth import HASH_SESSION_KEY, SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from labapp.accounts.models import User


def sessions_of(user: User) -> QuerySet[Session]:
    """Reads every session, since its user is stored inside it."""
    stored = Session.objects.iterator()
    keys = [session.pk for session in stored if session.get_decoded().get(SESSION_KEY) == str(user.pk)]
    return Session.objects.filter(pk__in=keys)


def still_signed_in(scopes: Sequence[Mapping[str, Any]]) -> list[bool]:
    """For each socket: False after signing out, a new password, or the switching off of the account."""
    keys = [(scope["user"].pk, scope["session"].session_key) for scope in scopes]
    users = User.objects.filter(pk__in={pk for pk, _ in keys}, is_active=True).only("password")
    sessions = Session.objects.filter(pk__in={key for _, key in keys}, expire_date__gt=timezone.now())
    wanted = {user.pk: user.get_session_auth_hash() for user in users}
    held = {session.pk: SessionStore().decode(session.session_data).get(HASH_SESSION_KEY) for session in sessions}
    return [pk in wanted and held.get(key) == wanted[pk] for pk, key in keys]
