"""Who the university's sign-in lets in, and which waiting seats are theirs.

An account is found by the provider's subject alone. A name or an address finds only seats that no one has claimed.
"""

from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.contrib import messages
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import Resolver404, resolve

from labapp.accounts.forms import suggest_username
from labapp.accounts.models import User
from labapp.accounts.university import configured, connections_of, failure, refusal
from labapp.courses.joining.codes import find_code
from labapp.courses.joining.seats import DROPPED, accept, claim
from labapp.courses.models import Enrolment, JoinCode, SeatError, SeatLink

NO_SEAT = (
    "No seat is waiting for you. Open your course's join link first, or ask your instructor for one. "
    "If you already have a password here, sign in with it, and connect the university sign-in on your account's page."
)


class Identity(NamedTuple):
    """What the university vouches for. Each may be empty."""

    name: str
    login: str
    email: str

    @classmethod
    def of(cls, sociallogin: Any) -> "Identity":
        data = sociallogin.account.extra_data
        claims = data.get("id_token", {}) | data.get("userinfo", {})
        email = next((address.email for address in sociallogin.email_addresses if address.verified), "")
        login = claims.get(configured().login_claim)
        return cls(_text(claims.get("name"), 150), _text(login, 200), _text(email, 254).lower())

    @property
    def seats(self) -> QuerySet[Enrolment]:
        named = Q(email__iexact=self.email) & ~Q(email="") | Q(login__iexact=self.login) & ~Q(login="")
        return Enrolment.objects.filter(named).select_related("course").order_by("pk")


def _text(value: object, max_chars: int) -> str:
    """Dropped and not cut, since a part of one person's login may be the whole of another's."""
    text = str(value).strip() if isinstance(value, str | int) else ""
    return text if len(text) <= max_chars and "\0" not in text else ""


class UniversityAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        identity = Identity.of(sociallogin)
        is_connecting = sociallogin.state.get("process") == "connect"
        try:
            with transaction.atomic():
                if is_connecting:
                    _connect(request, sociallogin)
                if sociallogin.is_existing:
                    seats = _claim_waiting(identity, sociallogin.user, is_new=False)
                else:
                    seats = _admit(request, sociallogin, identity)
        except SeatError as error:
            raise ImmediateHttpResponse(refusal(request, str(error))) from None
        for seat in seats:
            messages.success(request, f"You are in {seat.course}.")
        if is_connecting:
            messages.success(request, "The university sign-in is connected.")
            raise ImmediateHttpResponse(redirect("account"))
        if seats and not sociallogin.state.get("next"):
            sociallogin.state["next"] = seats[-1].course.get_absolute_url()

    def on_authentication_error(
        self, request: HttpRequest, provider: object, exception: Exception | None = None, **details: object
    ) -> None:
        raise ImmediateHttpResponse(failure(request, exception))


def _connect(request: HttpRequest, sociallogin: Any) -> None:
    if not isinstance(request.user, User):
        raise SeatError("Sign in with your password first, and then connect the university sign-in.")
    if not sociallogin.is_existing:
        connections_of(request.user).delete()
        sociallogin.connect(request, request.user)
    elif sociallogin.user != request.user:
        raise SeatError(f"That university sign-in belongs to another account here, {sociallogin.user}.")


def _admit(request: HttpRequest, sociallogin: Any, identity: Identity) -> list[Enrolment]:
    """Makes an account, which the caller's transaction takes back unless it gets a seat."""
    user = User(username=suggest_username(identity.login, identity.email) or suggest_username("student"))
    user.first_name = identity.name
    user.set_unusable_password()
    seats = []
    if invitation := _invitation_at(sociallogin.state.get("next", "")):
        seats.append(_accept(invitation, user, identity))
        del sociallogin.state["next"]
    sociallogin.connect(request, user)
    seats += _claim_waiting(identity, user, is_new=True)
    if not seats:
        raise SeatError(NO_SEAT)
    return list({seat.pk: seat for seat in seats}.values())


def _accept(invitation: JoinCode | SeatLink, user: User, identity: Identity) -> Enrolment:
    if isinstance(invitation, SeatLink):
        return accept(invitation, user)
    known = identity.seats.filter(course=invitation.course)
    if known.exclude(dropped_at=None).exists() and not known.filter(dropped_at=None).exists():
        raise SeatError(DROPPED)
    if known.exclude(user=None).exists():
        raise SeatError("Your seat has an account already. Sign in to it, and connect the university sign-in there.")
    seat = accept(invitation, user)
    seat.login, seat.email = identity.login, identity.email  # So that a later roster finds them.
    seat.save(update_fields=["login", "email"])
    return seat


def _invitation_at(url: str) -> JoinCode | SeatLink | None:
    try:
        route = resolve(urlsplit(url).path)
    except Resolver404:
        return None
    if route.url_name == "seat-link":
        link = SeatLink.find(route.kwargs["code"])
        return link if link and link.seat.user is None else None
    return find_code(route.kwargs["code"]) if route.url_name == "join" else None


def _claim_waiting(identity: Identity, user: User, *, is_new: bool) -> list[Enrolment]:
    by_course = defaultdict(list)
    for seat in identity.seats.filter(user=None, dropped_at=None):
        by_course[seat.course_id].append(seat)
    claimed = []
    for seats in by_course.values():
        if len(seats) == 1:  # Between two, the instructor must choose.
            with suppress(SeatError):
                claimed.append(claim(seats[0], user, is_new=is_new))
    return claimed
