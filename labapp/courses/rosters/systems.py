"""The learning management systems whose files are known, and what is kept of each for its export."""

import re
from dataclasses import dataclass, field

from labapp.courses.rosters.headers import plain
from labapp.courses.rosters.roster import Table


@dataclass(frozen=True)
class System:
    title: str
    # Its identity headers, each with the column that it is read as.
    kept: dict[str, str] = field(default_factory=dict)
    grade_header: re.Pattern[str] | None = None  # Matches a header that names one of its grade columns.


SYSTEMS = {
    "canvas": System(
        "Canvas",
        {
            "Student": "name",
            "ID": "canvas_id",
            "SIS User ID": "student_id",
            "SIS Login ID": "login",
            "Section": "section",
        },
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
_MOODLE_ID_HEADERS = ("idnumber", "idnummer", "matrikelnummer", "numerodidentification", "numerodeid")
_MAXIMUM_IN_HEADER = re.compile(r"(?:\[Total Pts: ?|<Numeric MaxPoints: ?)(\d[\d.,]*)")
# 10, 10.00, 12,5 or 1,000.00. Not 1,000, which is one in some countries.
_POINTS = re.compile(r"(\d{1,6}|\d{1,3}[.,\s']\d{3}(?=[.,]))(?:[.,](\d{1,2}))?")


def system_of(table: Table) -> str:
    """Empty for a registrar's list, or a sheet that somebody typed. Only a header that is the system's own counts."""
    words, columns = [plain(cell) for cell in table.headers], table.columns
    if "canvas_id" in columns or {"sisloginid", "sisuserid"} & set(words) or {"sisid", "loginid"} <= set(words):
        return "canvas"
    if {"orgdefinedid", "endoflineindicator"} & set(words):
        return "brightspace"
    if "login" in columns and ({"lastaccess", "availability"} & set(words) or grade_headers("blackboard", table)):
        return "blackboard"
    has_other_id = "student_id" in columns and words[columns["student_id"]] not in _MOODLE_ID_HEADERS
    if has_other_id or not {"first", "last"} <= columns.keys():
        return ""
    if "email" in columns and words[columns["email"]] not in _TYPED_EMAIL_HEADERS:
        return "moodle" if columns["first"] < columns["last"] or "section" in columns else "classroom"
    return "moodle" if "idnumber" in words else ""


def grade_headers(system: str, table: Table) -> list[str]:
    pattern = SYSTEMS[system].grade_header if system else None
    cells = (cell.strip() for cell in table.headers if len(cell) <= MAX_HEADER_CHARS)
    return [cell for cell in cells if pattern and pattern.search(cell) and "\x01" not in cell]


def grade_maxima(system: str, table: Table) -> dict[str, float]:
    """What each grade column is out of. Canvas has a row for it, and the others say it in the header."""
    possible = next((row.cells for row in table.rows[:5] if plain(row.cell(0)) == "pointspossible"), [])
    in_row = dict(zip(map(str.strip, table.headers), possible, strict=False))
    maxima = {header: _points(in_row.get(header, "")) or maximum_in(header) for header in grade_headers(system, table)}
    return {header: maximum for header, maximum in maxima.items() if maximum}


def maximum_in(header: str) -> float | None:
    found = _MAXIMUM_IN_HEADER.search(header)
    return _points(found[1]) if found else None


def _points(text: str) -> float | None:
    """None for what is no number, could be two, or is 0, to which nothing can be scaled."""
    if not (found := _POINTS.fullmatch(text.strip())):
        return None
    whole = "".join(filter(str.isdigit, found[1]))
    return float(f"{whole}.{found[2] or 0}") or None


def kept_columns(system: str, table: Table) -> dict[str, int]:
    """Where the system's identity cells are."""
    kept = SYSTEMS[system].kept if system else {}
    found = {text: table.columns[column] for text, column in kept.items() if column in table.columns}
    # Canvas knows a student by these, whichever column the course takes its own ids from.
    by_text = {plain(cell): index for index, cell in enumerate(table.headers) if plain(cell).startswith("sis")}
    return found | {text: by_text[plain(text)] for text in kept if plain(text) in by_text}
