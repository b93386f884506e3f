"""One's own account: its password, its address for resets, and its university sign-in."""

from contextlib import suppress
from datetime import timedelta

from allauth.account import views as allauth_views
from allauth.account.adapter import get_adapter
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from labapp.accounts import mail
from labapp.accounts.forms import AddressForm, ForgottenForm, posted
from labapp.accounts.links import dead_link, issue_link, secret_page
from labapp.accounts.middleware import SignedInRequest
from labapp.accounts.models import AccountLink, User
from labapp.accounts.resets import reset_page
from labapp.accounts.university import connections_of
from labapp.submissions.stale import StaleGuard, Stored

MAIL_GAP = timedelta(minutes=5)


@require_http_methods(["GET", "HEAD", "POST"])
def account(request: SignedInRequest) -> HttpResponse:
    form = AddressForm(posted(request) if settings.LAB_HAS_MAIL else None)
    guard = StaleGuard({"address": Stored("Your address for resets", request.user.proven_email)}, request.POST)
    if form.is_valid() and not guard.changes:
        try:
            _ask_for_proof(request, **form.cleaned_data)
        except ValidationError as error:
            form.add_error(None, error)
        except mail.MailError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Open the link that is on its way to {form.cleaned_data['email']}.")
            return redirect("account")
    context = {"form": form, "guard": guard, "connection": connections_of(request.user).first()}
    return render(request, "account/account.html", context, status=guard.status(400 if form.errors else 200))


def _ask_for_proof(request: SignedInRequest, email: str, password: str) -> None:
    # By way of the sign-in's own check, so that guesses count against the same limit.
    if get_adapter().authenticate(request, username=request.user.username, password=password) != request.user:
        raise ValidationError("That is not your password.")
    if not _mail_link(request, request.user, AccountLink.Purpose.ADDRESS, email.lower()):
        raise ValidationError("A link was sent less than 5 minutes ago. Wait before you ask for another.")


def _mail_link(request: HttpRequest, user: User, purpose: str, to: str) -> bool:
    """False if the last one is too recent. Raises MailError."""
    with transaction.atomic():
        if user.links.filter(purpose=purpose, made_at__gt=timezone.now() - MAIL_GAP).exclude(sent_to="").exists():
            return False
        link = issue_link(user, purpose, to)
    try:
        mail.send(mail.letter(request, f"account/mail/{purpose}.txt", to, link.get_absolute_url(), account=user))
    except mail.MailError:
        link.delete()
        raise
    return True


def change_password(request: SignedInRequest) -> HttpResponse:
    if not request.user.has_usable_password():
        return redirect("account")
    response: HttpResponse = allauth_views.password_change(request)
    return response


@require_POST
def disconnect(request: SignedInRequest) -> HttpResponse:
    if request.user.has_usable_password():
        connections_of(request.user).delete()
        messages.success(request, "The university sign-in is disconnected.")
    else:
        messages.error(request, "It stays connected, since this account has no password.")
    return redirect("account")


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def forgotten(request: HttpRequest) -> HttpResponse:
    """The answer is the same whether or not there is such an account."""
    if not settings.LAB_HAS_MAIL:
        raise Http404
    form = ForgottenForm(posted(request))
    if form.is_valid():
        typed = form.cleaned_data["login"]
        named = User.objects.filter(Q(username__iexact=typed) | Q(proven_email=typed.lower()), is_active=True)
        for user in named.exclude(proven_email=""):
            with suppress(mail.MailError):
                _mail_link(request, user, AccountLink.Purpose.RESET, user.proven_email)
        messages.success(request, "If that account has a confirmed address, a link is on its way there.")
        return redirect("account_login")
    return render(request, "account/forgotten.html", {"form": form}, status=400 if form.errors else 200)


@secret_page
def account_link(request: HttpRequest, code: str) -> HttpResponse:
    if not (link := AccountLink.find(code)):
        return dead_link(request)
    if link.purpose == AccountLink.Purpose.RESET:
        return reset_page(request, link, link.user)
    # Someone who was sent another's link by a slip of the keyboard must not become able to reset that account.
    if request.method != "POST" or request.user != link.user:
        return render(request, "account/address.html", {"link": link})
    with transaction.atomic():
        if not link.use_up():
            return dead_link(request)
        User.objects.filter(pk=link.user_id).update(proven_email=link.sent_to)
    messages.success(request, "Your address is confirmed.")
    return redirect("account")
