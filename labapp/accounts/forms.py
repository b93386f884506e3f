import re
from itertools import chain, count
from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password
from django.core.validators import RegexValidator
from django.http import HttpRequest, QueryDict

from labapp.accounts.models import User

MAX_PASSWORD_CHARS = 1000
MAX_USERNAME_CHARS = 150
USERNAME_CHARACTERS = "a-z0-9@.+_-"
USERNAME_TAKEN = "Someone has this username. Choose another, or sign in first if it is yours."


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def suggest_username(*wishes: str) -> str:
    """A free one, like the first of these logins or addresses that is any use. Empty if none is."""
    stems = (re.sub(f"[^{USERNAME_CHARACTERS}]", "", wish.lower().partition("@")[0])[:100] for wish in wishes)
    stem = next(filter(None, stems), "")
    taken = {user.username.lower() for user in User.objects.filter(username__istartswith=stem)} if stem else set()
    return next(name for name in chain([stem], (f"{stem}{number}" for number in count(2))) if name not in taken)


def _password(label: str, autocomplete: str, **more: Any) -> forms.Field:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, widget=widget, strip=False, max_length=MAX_PASSWORD_CHARS, **more)


class NewPasswordForm(forms.Form):
    password1 = _password(
        "Choose a password",
        "new-password",
        validators=[validate_password],
        help_text="At least 8 characters, and nothing that is commonly used.",
    )
    password2 = _password("The same password again", "new-password")

    def clean_password2(self) -> str:
        again: str = self.cleaned_data["password2"]
        if self.cleaned_data.get("password1", again) != again:
            raise forms.ValidationError("The two passwords differ.")
        return again


class UsernameField(forms.CharField):
    def to_python(self, value: Any) -> str:
        """In lower case, so that the database's own constraint refuses a name that differs only in case."""
        return (super().to_python(value) or "").lower()


class NewAccountForm(NewPasswordForm):
    field_order = ("name", "username")
    name = forms.CharField(
        label="Your full name",
        max_length=150,
        help_text="As your instructor knows it.",
        widget=forms.TextInput({"autocomplete": "name"}),
    )
    username = UsernameField(
        label="Choose a username",
        max_length=MAX_USERNAME_CHARS,
        validators=[RegexValidator(rf"\A[{USERNAME_CHARACTERS}]+\Z", "Use only a to z, digits, and @ . + - _")],
        help_text="You will sign in with it.",
        widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none"}),
    )

    def clean_username(self) -> str:
        username: str = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=username).exists():
            raise forms.ValidationError(USERNAME_TAKEN)
        return username

    def account(self) -> User:
        """Not yet saved, so that the slow hashing holds no lock."""
        user = User(username=self.cleaned_data["username"], first_name=self.cleaned_data.get("name", ""))
        user.set_password(self.cleaned_data["password1"])
        return user


class AddressForm(forms.Form):
    email = forms.EmailField(label="E-mail address", max_length=254)
    password = _password("Your password", "current-password")


class ForgottenForm(forms.Form):
    login = forms.CharField(label="Username or e-mail address", max_length=254)
