"""Switching an account off, and on again. Its seats, runs and grades stay as they are."""

import logging

from django.contrib import messages
from django.db import transaction
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from labapp.accounts.middleware import SignedInRequest
from labapp.accounts.models import User
from labapp.accounts.revoking import revoke_access
from labapp.accounts.sessions import sessions_of
from labapp.courses.models import SeatLink
from labapp.operations.access import check_is_administrator
from labapp.runs.ending import cancel_runs

logger = logging.getLogger(__name__)


@require_POST
@transaction.atomic
def switch_off(request: SignedInRequest, pk: int) -> HttpResponse:
    """Ends the account's sessions, and so its sockets, its runs, links and tokens. Switching it on brings none back."""
    check_is_administrator(request.user)
    user = get_object_or_404(User, pk=pk)
    # As with removals, administrators take turns, so that two cannot switch each other off.
    administrators = list(User.objects.filter(is_staff=True, is_active=True).order_by("pk").select_for_update())
    if user == request.user:
        messages.error(request, "Another administrator has to switch your account off.")
    elif request.user in administrators:
        User.objects.filter(pk=pk).update(is_active=False)
        sessions_of(user).delete()
        revoke_access(user)
        user.links.all().delete()
        SeatLink.objects.filter(Q(seat__user=user) | Q(by=user)).delete()
        cancel_runs(user.runs.all())
        logger.info("User %d switched off user %d", request.user.pk, pk)
        messages.success(request, f"{user} is switched off and signed out, and their unfinished runs are cancelled.")
    return redirect("administration")


@require_POST
def switch_on(request: SignedInRequest, pk: int) -> HttpResponse:
    check_is_administrator(request.user)
    user = get_object_or_404(User, pk=pk)
    User.objects.filter(pk=pk).update(is_active=True)
    logger.info("User %d switched on user %d", request.user.pk, pk)
    messages.success(request, f"{user} can sign in again.")
    return redirect("administration")
