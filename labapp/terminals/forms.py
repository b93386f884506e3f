"""The form that opens a terminal."""

from typing import NamedTuple

from django import forms
from django.http import QueryDict

from labapp.accounts.models import User
from labapp.runs.launching import floor
from labapp.runs.launching.actions import Cell
from labapp.runs.launching.forms import KILL_SUFFIX
from labapp.runs.models import Run
from labapp.runs.quotas.seats import chosen_course
from labapp.runs.scheduling.runners import Runners
from labapp.runs.wording import why_not
from labapp.terminals.opening import open_terminal
from sandboxes.catalogue.terminal import TERMINAL, why_not_kept
from sandboxes.policy.presets import PRESETS
from sandboxes.report import ProviderStatus


class Offered(NamedTuple):
    status: ProviderStatus
    refusal: str
    has_only_buttons: bool


class TerminalForm(forms.Form):
    provider = forms.ChoiceField(
        error_messages={"required": "Pick a provider.", "invalid_choice": "There is no provider “%(value).80s”."}
    )
    posture = forms.ChoiceField(
        error_messages={"required": "Pick a posture.", "invalid_choice": "There is no posture “%(value).80s”."}
    )
    kill = forms.BooleanField(required=False)

    def __init__(self, data: QueryDict | None, *, user: User, via_proxy: bool) -> None:
        super().__init__(data)
        self._user, self._via_proxy = user, via_proxy
        self.providers = {status.name: self._offered(status) for status in Runners().statuses}
        self._saved = {saved.offer_key: saved for saved in user.postures.all()}
        self.postures = {name: name for name in PRESETS} | {key: saved.name for key, saved in self._saved.items()}
        for name, offered in (("provider", self.providers), ("posture", self.postures)):
            field = self.fields[name]
            assert isinstance(field, forms.ChoiceField)
            field.choices = [(value, value) for value in offered]

    def open(self) -> Run:
        """Of a valid form. Raises InputError."""
        key = self.cleaned_data["posture"]
        name, posture = self.postures[key], PRESETS.get(key) or self._saved[key].posture
        if self.cleaned_data["kill"] and posture.monitor != "kill":
            name, posture = name + KILL_SUFFIX, posture.changed(monitor="kill")
        cell = Cell(TERMINAL, self.cleaned_data["provider"], name, posture)
        course = chosen_course(self._user, self.data)
        return open_terminal(self._user, cell, via_proxy=self._via_proxy, course=course)

    def _offered(self, status: ProviderStatus) -> Offered:
        refusal = why_not_kept(status) or ("" if status.available else why_not(status, with_fix=self._user.is_staff))
        return Offered(status, refusal, bool(floor.refusal(status, via_proxy=self._via_proxy)))
