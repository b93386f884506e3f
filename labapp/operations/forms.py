from collections.abc import Mapping
from typing import Any

from django import forms

from labapp.accounts.models import User
from labapp.courses.models import Enrolment
from labapp.operations.erasure.person import Person

MAX_DETAIL_CHARS = 254


class AdministratorForm(forms.Form):
    username = forms.CharField(max_length=150, label="Add one, by username", label_suffix="")

    def clean_username(self) -> User:
        if user := User.objects.filter(username__iexact=self.cleaned_data["username"], is_active=True).first():
            return user
        raise forms.ValidationError("No open account has that username.")


class SearchForm(forms.Form):
    detail = forms.CharField(
        max_length=MAX_DETAIL_CHARS, label="Their whole username, name, login, e-mail or student id", label_suffix=""
    )


class TypedConfirmationForm(forms.Form):
    """Asks for the name of what is about to be deleted."""

    typed = forms.CharField(max_length=MAX_DETAIL_CHARS, label_suffix="")

    def __init__(self, name: str, data: Mapping[str, Any] | None) -> None:
        super().__init__(data)
        self._words = " ".join(name.split())
        self.fields["typed"].label = f"Type “{self._words}” to confirm"

    def clean_typed(self) -> None:
        if self.cleaned_data["typed"].casefold().split() != self._words.casefold().split():
            raise forms.ValidationError(f"Nothing was deleted. Type “{self._words}”.")


class ConfirmationForm(TypedConfirmationForm):
    seats = forms.TypedMultipleChoiceField(coerce=int, required=False)

    def __init__(self, person: Person, data: Mapping[str, Any] | None) -> None:
        super().__init__(str(person), data)
        self.lookalikes, addresses = person.lookalikes(), {address.lower() for address in person.addresses}
        self.initial = {"seats": [seat.pk for seat in self.lookalikes if seat.email.lower() in addresses]}
        self.fields["seats"].choices = [(seat.pk, seat.pk) for seat in self.lookalikes]  # type: ignore[attr-defined]

    @property
    def ticked(self) -> list[Enrolment]:
        values = set(map(str, self["seats"].value()))
        return [seat for seat in self.lookalikes if str(seat.pk) in values]
