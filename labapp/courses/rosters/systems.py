"""The learning management systems whose files are known, and what is kept of each for its export."""

import re
from dataclasses import dataclass, field

from labapp.courses.rosters.headers import Header, plain


@dataclass(frozen=True)
class System:
    title: str
    # Its identity headers, each with the column that it is read as. With none, it is found by its own text.
    kept: dict[str, str] = field(default_factory=dict)
    grade_header: re.Pattern[str] | None = None  # Matches a header that names one of its grade columns.


SYSTEMS = {
    "canvas": System(
        "Canvas",
        {"Student": "name", "ID": "", "SIS User ID": "", "SIS Login ID": "", "Section": "section"},
        re.compile(r" ?\(\d+\)$"),
    ),
    "moodle": System("Moodle", {"Email address": "email", "Username": "login", "ID number": "student_id"}),
    "blackboard": System(
        "Blackboard",
        {"Last Name": "last", "First Name": "first", "Username": "login", "Student ID": "student_id"},
        re.compile(r"( ?\[[^\[\]]*\])? ?\| ?\d+$"),
    ),
    "brightspace": System(
        "Brightspace",
        {"OrgDefinedId": "student_id", "Username": "login"},
        re.compile(r" Points Grade( <[^<>]*>)?$"),
    ),
    "classroom": System("Google Classroom"),
}
MAX_HEADER_CHARS = 300
_TYPED_EMAIL_HEADERS = ("email", "mail")


def system_of(header: Header) -> str:
    """Empty for a sheet that somebody typed. Only a header that is the system's own counts."""
    words, columns = [plain(cell) for cell in header.cells], header.columns
    if {"sisloginid", "sisuserid"} & set(words):
        return "canvas"
    if {"orgdefinedid", "endoflineindicator"} & set(words):
        return "brightspace"
    if "login" in columns and ({"lastaccess", "availability"} & set(words) or grade_headers("blackboard", header)):
        return "blackboard"
    if not {"first", "last"} <= columns.keys():
        return ""
    if "email" in columns and words[columns["email"]] not in _TYPED_EMAIL_HEADERS:
        return "moodle" if columns["first"] < columns["last"] or "section" in columns else "classroom"
    return "moodle" if "idnumber" in words else ""


def grade_headers(system: str, header: Header) -> list[str]:
    pattern = SYSTEMS[system].grade_header if system else None
    cells = (cell.strip() for cell in header.cells if len(cell) <= MAX_HEADER_CHARS)
    return [cell for cell in cells if pattern and pattern.search(cell) and "\0" not in cell]


def kept_columns(system: str, header: Header) -> dict[str, int]:
    """Where the system's identity cells are."""
    by_text = {plain(cell): index for index, cell in reversed(list(enumerate(header.cells)))}
    kept = SYSTEMS[system].kept if system else {}
    found = {text: header.columns.get(column) if column else by_text.get(plain(text)) for text, column in kept.items()}
    return {text: index for text, index in found.items() if index is not None}
