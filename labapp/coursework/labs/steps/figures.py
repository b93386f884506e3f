"""Reads a figure as people type it. "1,050" and "1.050" each have two readings, and either may be meant."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from labapp.runs.wording import duration

_FIGURE = re.compile(r"(?:[~≈x×]|about)? ?([0-9.,][0-9.,'’ ]*?) ?([a-z×]*)\.?")  # noqa: RUF001
_DECIMAL = re.compile(r"([0-9]*)(?:[.,]([0-9]+))?")
_GROUPED = re.compile(r"([1-9][0-9]{0,2}(?:[.,'’ ][0-9]{3})+)(?:[.,]([0-9]+))?")  # noqa: RUF001

_UNITS_MS = {
    "": (1, 1000),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), (1,)),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), (1000,)),
}
_RATIO_UNITS = dict.fromkeys(("", "x", "×", "times"), (1,))  # noqa: RUF001


class Reading(NamedTuple):
    value: float
    last_digit: float  # What one in its last place is worth.


def times_ms(typed: str) -> list[Reading]:
    return _readings(typed, _UNITS_MS)


def ratios(typed: str) -> list[Reading]:
    return _readings(typed, _RATIO_UNITS)


def as_shown(ms: float) -> Reading:
    """The figure on the run's page."""
    return times_ms(duration(ms))[0]


def is_time_of(typed: str, ms: float) -> bool:
    """Whether it is the page's figure, or the measurement rounded to the same place or a finer one."""
    shown = as_shown(ms)
    return any(
        abs(value - shown.value) < 1e-6 or abs(value - ms) <= min(last_digit, shown.last_digit) / 2 + 1e-6
        for value, last_digit in times_ms(typed)
    )


def _readings(typed: str, units: Mapping[str, tuple[int, ...]]) -> list[Reading]:
    figure = _FIGURE.fullmatch(" ".join(unicodedata.normalize("NFKC", typed[:60]).lower().split()))
    if not figure:
        return []
    spellings = [found.groups("") for form in (_DECIMAL, _GROUPED) if (found := form.fullmatch(figure[1]))]
    return [
        Reading(float(f"{re.sub('[^0-9]', '', whole)}.{places}0") * scale, 10 ** -len(places) * scale)
        for whole, places in spellings
        for scale in units.get(figure[2], ())
    ]
