"""How names are searched and ordered. SQLite folds neither accents nor the case of any letter past Z."""

import re
import unicodedata
from collections.abc import Iterable

from labapp.courses.models import Enrolment

# Unicode does not split these into a letter and a mark.
_BARE_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "\N{LATIN SMALL LETTER DOTLESS I}": "i", "æ": "ae", "œ": "oe"}
)


def plain(text: str) -> str:
    """Without case or accents."""
    split = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c for c in split if not unicodedata.combining(c)).translate(_BARE_LETTERS)


def name_words(name: str) -> str:
    """The same for "Zoë Example" and "EXAMPLE, Zoe"."""
    return " ".join(sorted(re.findall(r"\w+", plain(name))))


def name_order(seat: Enrolment) -> tuple[str, int]:
    return plain(str(seat)), seat.pk


def by_name(seats: Iterable[Enrolment]) -> list[Enrolment]:
    return sorted(seats, key=name_order)
