"""Times as a course's clocks show them. Moments are returned in UTC, since two in one zone compare by the clock."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from django import forms
from django.utils.dateparse import parse_datetime

from labapp.courses.moments import spoken

FIRST_YEAR, LAST_YEAR = 2000, 2199


def readings(wall: datetime, zone: tzinfo) -> list[datetime]:
    """The moments at which the zone's clocks show this time, in order: none, one or two."""
    moments = {wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)}
    return sorted(moment for moment in moments if _wall(moment, zone) == wall)


def shifted(moment: datetime, days: int, zone: tzinfo, *, is_deadline: bool) -> datetime:
    """The same time on the clock. A time that the clocks skip on the new day moves on with them."""
    wall = _wall(moment, zone) + timedelta(days=days)
    found = readings(wall, zone) or [wall.replace(tzinfo=zone, fold=0).astimezone(UTC)]
    return found[-1 if is_deadline else 0]


def _wall(moment: datetime, zone: tzinfo) -> datetime:
    return moment.astimezone(zone).replace(tzinfo=None)


class WallClockField(forms.Field):
    """Of a time that occurs twice, it takes the one that gives students longer, and leaves a `note`."""

    zone: tzinfo = UTC
    stored: datetime | None = None
    note = ""

    def __init__(self, *, is_deadline: bool = True, **kwargs: Any) -> None:
        super().__init__(required=False, widget=forms.TextInput({"type": "datetime-local"}), **kwargs)
        self.is_deadline = is_deadline

    def set_up(self, zone: tzinfo, stored: datetime | None = None) -> None:
        self.zone, self.stored = zone, stored
        if stored:
            self.help_text = f"Saved as {spoken(stored, zone)}. {self.help_text}"

    def prepare_value(self, value: Any) -> Any:
        return f"{_wall(value, self.zone):%Y-%m-%dT%H:%M}" if isinstance(value, datetime) else value

    def to_python(self, value: Any) -> datetime | None:
        if not (text := str(value or "").strip()):
            return None
        if text == self.prepare_value(self.stored):  # Left alone, it keeps its seconds and its side of a clock change.
            return self.stored
        typed = _parsed(text)
        return typed.astimezone(UTC) if typed.tzinfo else self._moment(typed)

    def _moment(self, wall: datetime) -> datetime:
        found, said = readings(wall, self.zone), f"{wall:%H:%M} on {wall.day} {wall:%b %Y}"
        if not found:
            raise forms.ValidationError(f"{said} does not exist in {self.zone}: the clocks skip it. Pick another time.")
        moment = found[-1 if self.is_deadline else 0]
        if len(found) > 1:
            which = "later" if self.is_deadline else "earlier"
            self.note = (
                f"{said} occurs twice in {self.zone}, as the clocks go back. "
                f"“{self.label}” is the {which} one: {spoken(moment, self.zone)}."
            )
        return moment


def _parsed(text: str) -> datetime:
    try:
        typed = parse_datetime(text) if ":" in text else None  # A bare day would mean its first minute.
    except ValueError:
        typed = None
    if typed is None:
        raise forms.ValidationError("Give a date and a time, as in 2030-03-25 23:59.")
    if not FIRST_YEAR <= typed.year <= LAST_YEAR:
        raise forms.ValidationError(f"The year must be from {FIRST_YEAR} to {LAST_YEAR}.")
    return typed


def notes_of(form: forms.BaseForm) -> list[str]:
    return [field.note for field in form.fields.values() if isinstance(field, WallClockField) and field.note]
