"""One student's cells as values."""

import re
import unicodedata

from labapp.courses.rosters.roster import LABELS, Student, quoted

MAX_CHARS = 200
MAX_EMAIL_CHARS = 254
_ADDRESS = re.compile(r'[^\s@<>(),;:"\[\]\\]+@[\w-]+(\.[\w-]+)+')
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x9f\ud800-\udfff]")
# How a spreadsheet is told that a cell is text: ="00123", '00123 or '=name.
_AS_TEXT = re.compile(r"""="([^"]*)"|'(\d+|[=+\-@].*)""")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_NOTHING = frozenset({"-", "--", "\N{EN DASH}", "\N{EM DASH}", "_", "n/a", "#n/a"})
_SUFFIX = re.compile(r"(jr|sr|ii|iii|iv|ph\.?d)\.?", re.IGNORECASE)


class CellError(ValueError):
    """Why a row cannot be read."""


def tidy(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).split())
    if match := _AS_TEXT.fullmatch(text):
        text = match[1] or match[2] or ""
    return "" if text.lower() in _NOTHING else text


def spoken_name(name: str) -> str:
    """ "Last, First" becomes "First Last". A suffix such as "Jr." stays at the end."""
    parts = [part for part in map(str.strip, name.split(",", 3)) if part]
    suffixes = [part for part in parts[1:] if _SUFFIX.fullmatch(part)]
    names = [part for part in parts if part not in suffixes]
    return ", ".join([f"{names[1]} {names[0]}", *suffixes]) if len(names) == 2 else name


def address(cell: str) -> str:
    if cell.endswith(">"):
        cell = cell[:-1].rpartition("<")[2]
    return cell.strip(" ,;").lower().removeprefix("mailto:")


def is_address(cell: str) -> bool:
    return len(cell) <= MAX_EMAIL_CHARS and bool(_ADDRESS.fullmatch(address(cell.strip())))


def checked(student: Student) -> Student:
    """Raises CellError for a value that cannot be stored, or cannot be right."""
    for label, value in [*((label, getattr(student, key)) for key, label in LABELS.items()), *student.cells.items()]:
        limit = MAX_EMAIL_CHARS if value.strip().lower() == student.email else MAX_CHARS
        if len(value) > limit:
            raise CellError(f"The {label} is over {limit} characters long.")
        if _CONTROL.search(value):
            raise CellError(f"The {label} {quoted(value)} holds a control character.")
    if student.email and not _ADDRESS.fullmatch(student.email):
        raise CellError(f"{quoted(student.email)} is not an e-mail address.")
    for value in (student.student_id, student.login):
        if _ROUNDED.fullmatch(value):
            raise CellError(f"A spreadsheet has rounded an id to {value}. Format that column as text.")
    return student
