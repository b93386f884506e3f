"""How names are searched and ordered. SQLite folds neither accents nor the case of any letter past Z."""

import unicodedata
from collections.abc import Iterable

from labapp.courses.models import Enrolment


def plain(text: str) -> str:
    """Without case or accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


def name_order(seat: Enrolment) -> tuple[str, int]:
    return plain(str(seat)), seat.pk


def by_name(seats: Iterable[Enrolment]) -> list[Enrolment]:
    return sorted(seats, key=name_order)
