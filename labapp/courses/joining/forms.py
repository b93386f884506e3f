from django import forms

from labapp.accounts.models import AccountLink
from labapp.courses.joining.codes import find_code
from labapp.courses.models import SeatLink


class CodeForm(forms.Form):
    code = forms.CharField(
        max_length=300,
        help_text="The course's join code, or the code on your own slip.",
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}),
    )

    def clean_code(self) -> str:
        """Gives the page that the code leads to. A whole link will do as well."""
        typed = self.cleaned_data["code"].rstrip("/").rpartition("/")[2]
        if found := find_code(typed) or SeatLink.find(typed) or AccountLink.find(typed):
            return found.get_absolute_url()
        raise forms.ValidationError("This code opens nothing. Check it, or ask your instructor for the current one.")
