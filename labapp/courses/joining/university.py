"""Who the university's sign-in lets in.

An account is found by the provider's subject alone. A name or an address finds only seats that no one has claimed.
"""

from typing import Any
from urllib.parse import urlsplit

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import Resolver404, resolve

from labapp.accounts.forms import suggest_username
from labapp.accounts.identity import Identity
from labapp.accounts.models import User
from labapp.accounts.university import connections_of, failure, identity_in, identity_of, refusal
from labapp.courses.joining.claiming import claim_waiting, seats_of
from labapp.courses.joining.codes import find_code
from labapp.courses.joining.seats import DROPPED, accept
from labapp.courses.models import Enrolment, JoinCode, SeatError, SeatLink

NO_SEAT = (
    "No seat is waiting for you. Open your course's join link first, or ask your instructor for one. "
    "If you already have a password here, sign in with it, and connect the university sign-in on your account's page."
)


class UniversityAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        if sociallogin.is_existing and not sociallogin.user.is_active:
            raise ImmediateHttpResponse(redirect("account_inactive"))
        identity = identity_in(sociallogin.account)
        is_connecting = sociallogin.state.get("process") == "connect"
        try:
            with transaction.atomic():
                joined = []
                if is_connecting:
                    _connect(request, sociallogin)
                    joined = [seat.course for seat in sociallogin.user.enrolments.all() if seat.is_unmatched]
                if sociallogin.is_existing:
                    seats = claim_waiting(identity, sociallogin.user, joined, is_new=False)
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
    seats += claim_waiting(identity, user, [seat.course for seat in seats], is_new=True)
    if not seats:
        raise SeatError(NO_SEAT)
    return list({seat.pk: seat for seat in seats}.values())


def _accept(invitation: JoinCode | SeatLink, user: User, identity: Identity) -> Enrolment:
    if isinstance(invitation, SeatLink):
        return accept(invitation, user)
    known = seats_of(identity, [invitation.course]).filter(course=invitation.course)
    if known.exclude(dropped_at=None).exists() and not known.filter(dropped_at=None).exists():
        raise SeatError(DROPPED)
    if known.exclude(user=None).exists():
        raise SeatError("Your seat has an account already. Sign in to it, and connect the university sign-in there.")
    seat = accept(invitation, user)
    _record(identity, seat)
    return seat


def match_after_joining(seat: Enrolment, user: User) -> None:
    """For someone who was signed in when they joined by code: finds their roster's seat, by their connection."""
    if seat.is_unmatched and (identity := identity_of(user)):
        _record(identity, seat)
        claim_waiting(identity, user, [seat.course], is_new=False)


def _record(identity: Identity, seat: Enrolment) -> None:
    """So that a later roster finds their seat."""
    seat.login, seat.email = identity.login, identity.email
    seat.save(update_fields=["login", "email"])


def _invitation_at(url: str) -> JoinCode | SeatLink | None:
    try:
        route = resolve(urlsplit(url).path)
    except Resolver404:
        return None
    if route.url_name == "seat-link":
        link = SeatLink.find(route.kwargs["code"])
        return link if link and link.seat.user is None else None
    return find_code(route.kwargs["code"]) if route.url_name == "join" else None
