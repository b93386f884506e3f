"""The administrator's pages for learning systems, and the address that one of those opens to register."""

import logging
from copy import copy
from datetime import timedelta
from urllib.parse import urlsplit

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from labapp.accounts.links import full_url
from labapp.accounts.middleware import SignedInRequest
from labapp.lti import keys
from labapp.lti.addresses import origin_of
from labapp.lti.calling import PlatformError
from labapp.lti.frames import framed, refusal
from labapp.lti.models import Deployment, Invitation, Platform
from labapp.lti.platforms.forms import PlatformForm
from labapp.lti.platforms.registering import register
from labapp.operations.access import check_is_administrator
from labapp.submissions.stale import atomic_post, guarded_form

logger = logging.getLogger(__name__)

INVITATION_DAYS = 7
MAX_TOKEN_CHARS = 8000


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def platforms(request: SignedInRequest) -> HttpResponse:
    """A post makes an address to register with."""
    check_is_administrator(request.user)
    address = ""
    if request.method == "POST":
        Invitation.objects.filter(expires_at__lt=timezone.now()).delete()
        (invitation := Invitation.draw(timedelta(days=INVITATION_DAYS), by=request.user)).save()
        address = full_url(request, invitation.get_absolute_url())
    context = {
        "address": address,
        "days": INVITATION_DAYS,
        "asking": _asking(),
        "platforms": Platform.objects.prefetch_related("deployments", "contexts"),
        "key": keys.current_key(),
        "is_reachable": full_url(request, "/").startswith("https:"),
    }
    return render(request, "lti/platforms.html", context)


def _asking() -> QuerySet[Invitation]:
    return Invitation.objects.filter(is_done=False, expires_at__gt=timezone.now()).exclude(configuration_url="")


@framed
@require_safe
def ask(request: HttpRequest, code: str) -> HttpResponse:
    """It notes who asks, and fetches nothing. Asked the same again, it says 202 until an administrator has decided."""
    url, token = request.GET.get("openid_configuration", ""), request.GET.get("registration_token", "")
    if not (invitation := Invitation.find(code)):
        return refusal(
            request, "This address has expired, or was declined. Ask the lab's administrator for another.", 404
        )
    if not (origin_of(url) and len(token) <= MAX_TOKEN_CHARS and token.isascii() and token.isprintable()):
        return refusal(request, "Paste this address where your learning system asks for a registration URL.", 400)
    Invitation.objects.filter(pk=invitation.pk, configuration_url="").update(configuration_url=url, token=token)
    invitation.refresh_from_db()
    if invitation.configuration_url != url or not (invitation.is_done or invitation.token == token):
        return refusal(request, "This address has been used. Ask the lab's administrator for another.", 404)
    return render(
        request, "lti/registering.html", {"invitation": invitation}, status=200 if invitation.is_done else 202
    )


@require_POST
def decide(request: SignedInRequest, pk: int) -> HttpResponse:
    check_is_administrator(request.user)
    if not (invitation := _asking().filter(pk=pk).first()):
        messages.warning(request, "That request has been decided already, or has expired.")
    elif "confirm" not in request.POST:
        invitation.delete()
        messages.success(request, f"{invitation.origin} is declined.")
    else:
        try:
            if platform := register(request, invitation, request.POST.getlist("origin")):
                logger.info("User %d registered platform %d", request.user.pk, platform.pk)
                messages.success(
                    request, f"{platform} is registered. Its own administrator may have to switch the lab on."
                )
        except PlatformError as error:
            messages.error(request, f"{invitation.origin} was not registered. {error}")
    return redirect("platforms")


@require_http_methods(["GET", "HEAD", "POST"])
@atomic_post
def edit(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    check_is_administrator(request.user)
    platform = get_object_or_404(Platform, pk=pk) if pk is not None else None
    form, guard = guarded_form(request, lambda data: PlatformForm(data, instance=copy(platform)))
    if form.is_valid() and not guard.changes:
        logger.info("User %d saved platform %d", request.user.pk, form.save().pk)
        messages.success(request, f"{form.instance} is saved.")
        return redirect("platforms")
    login, launch, key_set = (full_url(request, reverse(name)) for name in ("lti-login", "lti-launch", "lti-keys"))
    values = {
        "Tool URL, redirect URI and deep linking URL": launch,
        "Login initiation URL": login,
        "Public keyset URL": key_set,
        "Domain": urlsplit(launch).netloc,
    }
    context = {"platform": platform, "form": form, "guard": guard, "values": values}
    return render(request, "lti/platform.html", context, status=guard.status(400 if form.errors else 200))


@require_POST
def remove(request: SignedInRequest, pk: int) -> HttpResponse:
    check_is_administrator(request.user)
    Platform.objects.filter(pk=pk).delete()
    logger.info("User %d removed platform %d", request.user.pk, pk)
    messages.success(request, "It is removed. Its courses keep their seats, work and grades.")
    return redirect("platforms")


@require_POST
def allow(request: SignedInRequest, pk: int) -> HttpResponse:
    """Or without `allow`, stops a deployment's launches."""
    check_is_administrator(request.user)
    Deployment.objects.filter(pk=pk).update(is_allowed="allow" in request.POST)
    return redirect("platforms")


@require_POST
def rotate(request: SignedInRequest) -> HttpResponse:
    check_is_administrator(request.user)
    keys.rotate_key()
    logger.info("User %d rotated the signing key", request.user.pk)
    messages.success(request, "The lab signs with a new key. Learning systems fetch it by themselves.")
    return redirect("platforms")
