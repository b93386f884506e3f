"""A verified launch, kept while its browser answers the questions that remain."""

import secrets
from typing import Self

from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import reverse
from pydantic import BaseModel

from labapp.accounts.codes import digest_of
from labapp.lti.launching.message import Message
from labapp.lti.models import Context, Platform

LIFE_S = 1800
_COOKIE = "lti_arrival"


class Arrival(BaseModel):
    """Its secret is in a cookie for its own address alone, so two tabs do not mix, and no address gives it away."""

    secret: str
    platform_pk: int
    message: Message
    frame: str
    user_pk: int | None = None  # Once it has signed someone in, it signs in no more.

    @classmethod
    def admit(cls, platform: Platform, message: Message, frame: str) -> HttpResponse:
        """The platform's post came from another site, and so without the session's cookie. The next request has it."""
        arrival = cls(secret=secrets.token_urlsafe(32), platform_pk=platform.pk, message=message, frame=frame)
        arrival.keep()
        path = reverse("lti-arrival", args=[secrets.token_hex(8)])
        response = HttpResponseRedirect(path, status=303)
        secure = settings.SESSION_COOKIE_SECURE
        response.set_cookie(_COOKIE, arrival.secret, LIFE_S, path=path, secure=secure, httponly=True, samesite="Lax")
        return response

    @classmethod
    def of(cls, request: HttpRequest) -> Self | None:
        stored = cache.get(_name(request.COOKIES.get(_COOKIE, "")))
        return cls.model_validate_json(stored) if stored else None

    def keep(self) -> None:
        cache.set(_name(self.secret), self.model_dump_json(), LIFE_S)

    @property
    def platform(self) -> Platform:
        return get_object_or_404(Platform, pk=self.platform_pk)

    @property
    def context(self) -> Context | None:
        contexts = Context.objects.select_related("course", "platform")
        return contexts.filter(platform=self.platform_pk, key=self.message.context.id).first()


def _name(secret: str) -> str:
    return f"lti.arrival.{digest_of(secret)}"
