"""The page on which one makes and revokes one's own tokens."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from labapp.accounts.forms import posted
from labapp.accounts.links import full_url
from labapp.accounts.middleware import SignedInRequest
from labapp.api.models import MAX_TOKENS, Token
from labapp.submissions.stale import atomic_post


class TokenForm(forms.Form):
    name = forms.CharField(label="What is it for?", max_length=60, help_text="Such as “my notebook”.")


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@atomic_post
def tokens(request: SignedInRequest) -> HttpResponse:
    form, secret = TokenForm(posted(request)), ""
    if form.is_valid() and request.user.tokens.count() >= MAX_TOKENS:
        form.add_error(None, f"You have {MAX_TOKENS} tokens, which is the limit. Revoke one first.")
    if form.is_valid():
        form, secret = TokenForm(), Token.issue(request.user, form.cleaned_data["name"])
    context = {"form": form, "secret": secret, "tokens": request.user.tokens.all(), "site": full_url(request, "/")}
    return render(request, "api/tokens.html", context, status=400 if form.errors else 200)


@require_POST
def revoke(request: SignedInRequest, pk: int) -> HttpResponse:
    request.user.tokens.filter(pk=pk).delete()
    messages.success(request, "That token no longer works.")
    return redirect("tokens")
