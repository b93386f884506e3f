"""The trip to the university's OpenID Connect provider and back. Who is then let in is the courses' business."""

import logging
from typing import Any
from urllib.parse import quote

from allauth.socialaccount.models import SocialAccount
from allauth.socialaccount.providers.oauth2.client import OAuth2Client
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView, OAuth2LoginView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from requests import RequestException

from labapp.accounts.codes import digest_of
from labapp.accounts.identity import Identity
from labapp.accounts.links import full_url
from labapp.accounts.models import User
from labapp.config.services import University

logger = logging.getLogger(__name__)


class _Client(OAuth2Client):  # type: ignore[misc]
    consumer_key: str
    consumer_secret: str

    def get_access_token(self, *args: Any, **kwargs: Any) -> Any:
        """RFC 6749, section 2.3.1, has the id and the secret percent-encoded for Basic, which allauth leaves out."""
        if self.basic_auth:
            self.consumer_key = quote(self.consumer_key, safe="")
            self.consumer_secret = quote(self.consumer_secret, safe="")
        return super().get_access_token(*args, **kwargs)


class _Protocol(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    client_class = _Client

    @property
    def basic_auth(self) -> bool:
        """Basic is the standard's default, for a provider and for a client's registration. allauth prefers to post."""
        chosen = configured().token_auth_method
        methods = [chosen] if chosen else self.openid_config.get("token_endpoint_auth_methods_supported") or []
        return "client_secret_basic" in methods or "client_secret_post" not in methods

    def get_callback_url(self, request: HttpRequest, app: object) -> str:
        return full_url(request, reverse("university-callback"))


class Provider(OpenIDConnectProvider):  # type: ignore[misc]
    oauth2_adapter_class = _Protocol

    def extract_uid(self, data: dict[str, Any]) -> str:
        """A subject is unique only to its issuer: the next one's "1001" must not get the last one's account."""
        return digest_of(f"{self.app.settings['server_url']} {super().extract_uid(data)}")


def configured() -> University:
    """Raises Http404 on a site that has none."""
    if settings.LAB_UNIVERSITY is None:
        raise Http404
    return settings.LAB_UNIVERSITY


def connections_of(user: User) -> QuerySet[Any]:
    connections: QuerySet[Any] = SocialAccount.objects.filter(user=user)
    return connections


def identity_in(connection: Any) -> Identity:
    """What the university said at this connection's last sign-in."""
    return Identity.from_claims(connection.extra_data, configured().login_claim)


def identity_of(user: User) -> Identity | None:
    connection = connections_of(user).first() if settings.LAB_UNIVERSITY else None
    return identity_in(connection) if connection else None


@login_not_required
@require_POST
def leave(request: HttpRequest) -> HttpResponse:
    return _step(request, OAuth2LoginView)


@login_not_required
@require_safe
def come_back(request: HttpRequest) -> HttpResponse:
    return _step(request, OAuth2CallbackView)


def _step(request: HttpRequest, view: Any) -> HttpResponse:
    configured()
    try:
        response: HttpResponse = view.adapter_view(_Protocol(request, "university"))(request)
    except RequestException as error:
        return failure(request, error)
    return response


def failure(request: HttpRequest, error: Exception | None) -> HttpResponse:
    if error is None:
        return refusal(request, "The sign-in was cancelled, refused or left too long. Try again.")
    # A provider's complaint may quote the request.
    logger.error("University sign-in failed: %s", str(error).replace(configured().client_secret, "…"))
    return refusal(request, "The exchange with the university failed. The site's web.log has the cause.", status=502)


def refusal(request: HttpRequest, reason: str, status: int = 403) -> HttpResponse:
    return render(request, "account/refusal.html", {"reason": reason}, status=status)
