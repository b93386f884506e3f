"""Choosing a new password, on the strength of a one-time link."""

from django.contrib import messages
from django.contrib.auth import login
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from labapp.accounts.forms import NewPasswordForm, posted
from labapp.accounts.links import dead_link
from labapp.accounts.models import OneTimeLink, User
from labapp.accounts.revoking import revoke_access
from labapp.accounts.university import connections_of


def reset_page(request: HttpRequest, link: OneTimeLink, user: User) -> HttpResponse:
    form = NewPasswordForm(posted(request))
    if not form.is_valid():
        context = {"form": form, "account": user, "is_handed_over": not link.sent_to}
        return render(request, "account/reset.html", context, status=400 if form.errors else 200)
    user.set_password(form.cleaned_data["password1"])  # This ends every session.
    with transaction.atomic():
        if not link.use_up():
            return dead_link(request)
        if not link.sent_to:
            _close_other_ways_in(user)
        user.save(update_fields=["password", "proven_email"])
        revoke_access(user)
    login(request, user)
    messages.success(request, f"Your password is changed. You sign in as {user.username}.")
    return redirect("courses")


def _close_other_ways_in(user: User) -> None:
    """A link that is handed over may be used by whoever made it. So an account has one holder after each reset.

    Otherwise an instructor could leave a way back in, or share the account with a student who noticed nothing.
    """
    user.proven_email = ""
    connections_of(user).delete()
