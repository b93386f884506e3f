from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from django.forms import ValidationError

from labapp.courses.moments import spoken
from labapp.coursework.assignments.wall_clock import WallClockField, shifted

BERLIN = ZoneInfo("Europe/Berlin")


def field_in(zone, stored=None, **options):
    field = WallClockField(label="Due", **options)
    field.set_up(zone, stored)
    return field


@pytest.mark.parametrize(
    ("zone", "typed", "is_deadline", "meant", "is_said"),
    [
        ("Europe/Berlin", "2027-03-27T23:59", True, "Sat 27 Mar 2027, 23:59 UTC+01:00", False),
        ("Europe/Berlin", " 2027-03-28 23:59 ", True, "Sun 28 Mar 2027, 23:59 UTC+02:00", False),
        ("Europe/Berlin", "2027-10-31T02:30", True, "Sun 31 Oct 2027, 02:30 UTC+01:00", True),
        ("Europe/Berlin", "2027-10-31T02:30", False, "Sun 31 Oct 2027, 02:30 UTC+02:00", True),
        ("Europe/Berlin", "2027-10-31T02:30+02:00", True, "Sun 31 Oct 2027, 02:30 UTC+02:00", False),
        ("Australia/Lord_Howe", "2027-04-04T01:45", True, "Sun 4 Apr 2027, 01:45 UTC+10:30", True),
        ("America/St_Johns", "2027-01-10T09:00", True, "Sun 10 Jan 2027, 09:00 UTC-03:30", False),
    ],
)
def test_a_typed_time_is_read_on_the_courses_clock(zone, typed, is_deadline, meant, is_said):
    field = field_in(ZoneInfo(zone), is_deadline=is_deadline)
    assert spoken(field.clean(typed), field.zone) == meant
    assert (meant in field.note) == is_said


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("2027-03-28T02:30", "does not exist in Europe/Berlin"),
        ("2027-02-30T10:00", "a date and a time"),
        ("2027-03-01", "a date and a time"),
        ("soon:\0", "a date and a time"),
        ("0001-01-01T00:00", "The year"),
        ("9999-12-31T23:59", "The year"),
    ],
)
def test_a_time_that_cannot_be_is_refused(typed, cause):
    with pytest.raises(ValidationError, match=cause):
        field_in(BERLIN).clean(typed)


def test_a_time_that_is_left_alone_stays_on_its_side_of_the_change():
    stored = datetime.fromisoformat("2027-10-31T02:30:17+02:00")
    field = field_in(BERLIN, stored)
    assert field.clean(field.prepare_value(stored)) == stored


@pytest.mark.parametrize(
    ("moment", "days", "meant"),
    [
        ("2027-03-02T23:59+01:00", 182, "Tue 31 Aug 2027, 23:59 UTC+02:00"),
        ("2027-08-31T23:59+02:00", -182, "Tue 2 Mar 2027, 23:59 UTC+01:00"),
        ("2027-03-21T02:30+01:00", 7, "Sun 28 Mar 2027, 03:30 UTC+02:00"),
        ("2027-10-24T02:30+02:00", 7, "Sun 31 Oct 2027, 02:30 UTC+01:00"),
    ],
)
def test_a_shifted_deadline_keeps_its_time_on_the_clock(moment, days, meant):
    assert spoken(shifted(datetime.fromisoformat(moment), days, BERLIN, is_deadline=True), BERLIN) == meant
