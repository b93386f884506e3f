import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django import forms
from django.utils.text import capfirst

from labapp.courses.rosters.reading import read_file, read_text
from labapp.courses.rosters.roster import COLUMN_LABELS, MAX_BYTES, TOO_LARGE, RosterError, Table

MAX_PASTED_MB = 3  # Below what Django takes of a form's text, so that this form can name its own limit.
_MAX_PASTED_BYTES = MAX_PASTED_MB * 1024 * 1024
_PASTE_TOO_LARGE = f"The pasted text is over {MAX_PASTED_MB} MB. Save it as a file, and upload that."


class RosterForm(forms.Form):
    """Its `cleaned_data` has the `roster`."""

    file = forms.FileField(
        label="Upload a file",
        required=False,
        allow_empty_file=True,
        widget=forms.FileInput({"data-max-bytes": MAX_BYTES, "data-too-large": TOO_LARGE}),
    )
    pasted = forms.CharField(
        label="Or paste addresses, or rows from a spreadsheet",
        required=False,
        strip=False,
        widget=forms.Textarea(
            {"rows": 7, "spellcheck": "false", "data-max-bytes": _MAX_PASTED_BYTES, "data-too-large": _PASTE_TOO_LARGE}
        ),
    )

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        file, pasted = data.get("file"), data.get("pasted", "")
        if self.errors:
            return data
        if file and pasted.strip():
            raise forms.ValidationError("Give a file or pasted text, not both.")
        if not file and not pasted.strip():
            raise forms.ValidationError("Choose a file, or paste a list.")
        try:
            if len(pasted.encode()) > _MAX_PASTED_BYTES:
                raise RosterError(_PASTE_TOO_LARGE)
            data["roster"] = read_file(file.read(MAX_BYTES + 1)) if file else read_text(pasted)
        except RosterError as error:
            if error.roster and error.roster.table:
                data["roster"] = error.roster  # The preview lets them say what the columns are.
            else:
                self.add_error("file" if file else "pasted", str(error))
        return data


class ColumnsForm(forms.Form):
    """Which of a file's columns is read as what."""

    def __init__(self, table: Table, system: str, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(data, initial=table.columns, prefix="column")
        self.table = table
        choices = [("", "Not read"), *enumerate(table.titles)]
        for key, label in COLUMN_LABELS.items():
            if key != "canvas_id" or system == "canvas":
                self.fields[key] = forms.TypedChoiceField(
                    label=capfirst(label), choices=choices, coerce=int, empty_value=None, required=False
                )

    @property
    def source(self) -> str:
        """Tells this file's columns from those of one that was previewed in another tab."""
        return hashlib.sha256(json.dumps(self.table.headers).encode()).hexdigest()

    @property
    def chosen(self) -> Table:
        columns = {key: index for key, index in self.cleaned_data.items() if index is not None}
        return replace(self.table, columns=columns)
