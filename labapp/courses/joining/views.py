"""The pages on which someone takes a seat. Only a POST changes anything, since mail scanners open links."""

from django.contrib import messages
from django.contrib.auth import login
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from labapp.accounts.forms import USERNAME_TAKEN, NewAccountForm, posted, suggest_username
from labapp.accounts.links import dead_link, secret_page
from labapp.accounts.models import User
from labapp.accounts.resets import reset_page
from labapp.accounts.university import refusal
from labapp.courses.joining.codes import find_code
from labapp.courses.joining.forms import CodeForm
from labapp.courses.joining.seats import DROPPED, accept, why_not_claim
from labapp.courses.joining.university import match_after_joining
from labapp.courses.models import Enrolment, JoinCode, SeatError, SeatLink


@secret_page
def enter_code(request: HttpRequest) -> HttpResponse:
    form = CodeForm(posted(request))
    if form.is_valid():
        return redirect(form.cleaned_data["code"])
    return render(request, "courses/joining/code.html", {"form": form}, status=400 if form.errors else 200)


@secret_page
def join(request: HttpRequest, code: str) -> HttpResponse:
    if not (invitation := find_code(code)):
        return dead_link(request)
    if own := _own_seat(request, invitation):
        return refusal(request, DROPPED) if own.dropped_at else redirect(invitation.course)
    return _invitation_page(request, invitation, None)


@secret_page
def seat_link(request: HttpRequest, code: str) -> HttpResponse:
    if not (link := SeatLink.find(code)):
        return dead_link(request)
    if link.seat.user:
        return reset_page(request, link, link.seat.user)
    if reason := why_not_claim(link.seat, _own_seat(request, link)):
        return refusal(request, reason)
    return _invitation_page(request, link, link.seat)


def _own_seat(request: HttpRequest, invitation: JoinCode | SeatLink) -> Enrolment | None:
    return invitation.course.enrolments.filter(user=request.user).first() if isinstance(request.user, User) else None


def _invitation_page(request: HttpRequest, invitation: JoinCode | SeatLink, waiting: Enrolment | None) -> HttpResponse:
    form = _account_form(request, waiting)
    try:
        if isinstance(request.user, User) and request.method == "POST":
            seat = accept(invitation, request.user)
            match_after_joining(seat, request.user)
            return _welcome(request, seat)
        if form.is_valid():
            user = form.account()
            seat = accept(invitation, user)
            login(request, user)
            return _welcome(request, seat)
    except SeatError as error:
        return refusal(request, str(error))
    except IntegrityError:
        form.add_error("username", USERNAME_TAKEN)
    context = {"form": form, "course": invitation.course, "waiting": waiting}
    return render(request, "courses/joining/invitation.html", context, status=400 if form.errors else 200)


def _account_form(request: HttpRequest, waiting: Enrolment | None) -> NewAccountForm:
    if waiting is None:
        return NewAccountForm(posted(request))
    form = NewAccountForm(posted(request), initial={"username": suggest_username(waiting.login, waiting.email)})
    if waiting.name:
        del form.fields["name"]
    return form


def _welcome(request: HttpRequest, seat: Enrolment) -> HttpResponse:
    messages.success(request, f"You are in {seat.course}. You sign in as {request.user}.")
    return redirect(seat.course)
