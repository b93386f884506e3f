from typing import Any

from django import forms

from labapp.courses.models import Course, Enrolment, Role

ROLE_HELP = "An assistant sees everything and marks. Only an instructor changes people, labs and assignments."


class PersonForm(forms.Form):
    name = forms.CharField(max_length=200, required=False)
    role = forms.ChoiceField(choices=Role.choices[::-1], initial=Role.STUDENT, help_text=ROLE_HELP)
    section = forms.CharField(max_length=200, required=False, widget=forms.TextInput({"list": "sections"}))
    email = forms.EmailField(label="E-mail address", max_length=254, required=False)
    login = forms.CharField(label="University login", max_length=200, required=False)
    student_id = forms.CharField(label="Student id", max_length=200, required=False)

    def __init__(self, data: Any, course: Course, seat: Enrolment | None = None) -> None:
        super().__init__(data, initial={name: getattr(seat, name) for name in self.base_fields} if seat else None)
        self._others = course.enrolments.exclude(pk=seat.pk) if seat else course.enrolments.all()
        self._has_account = bool(seat and seat.user_id)

    def clean_email(self) -> str:
        return str(self.cleaned_data["email"]).lower()

    def clean(self) -> None:
        for field in ("email", "login", "student_id"):
            value = self.cleaned_data.get(field) if field in self.changed_data else ""
            if value and (other := self._others.filter(**{f"{field}__iexact": value}).first()):
                self.add_error(field, f"{other} has this already{', and can be restored' if other.dropped_at else ''}.")
        is_named = any(self.cleaned_data.get(field) for field in ("name", "email", "login", "student_id"))
        if not (is_named or self._has_account or self.errors):
            self.add_error("name", "Give a name, an address, a login or an id.")
