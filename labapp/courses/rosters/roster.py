"""What reading a class list gives, and its limits."""

from dataclasses import dataclass, field
from typing import NamedTuple

MAX_MB = 5
MAX_BYTES = MAX_MB * 1024 * 1024
MAX_ROWS = 20_000
MAX_COLUMNS = 2_000
MAX_HEAD_ROWS = 50  # The header is among these, not counting empty ones.

TOO_LARGE = f"The file is over {MAX_MB} MB. Export it without the grade columns, or split it."
TOO_LONG = f"The list has over {MAX_ROWS:,} rows. Split it, and import each part."
LABELS = {"name": "name", "login": "login", "email": "e-mail", "student_id": "student id", "section": "section"}
# All that a column can be read as.
COLUMN_LABELS = {
    "name": "name",
    "first": "first name",
    "last": "last name",
    **LABELS,
    "role": "role",
    "status": "status",
    "canvas_id": "Canvas id",
}


class RosterError(ValueError):
    """Nothing in the file can be used. The message gives the cause, and the row if one is at fault."""

    def __init__(self, message: str, roster: "Roster | None" = None) -> None:
        super().__init__(message)
        self.roster = roster  # Given if another choice of columns could still make it usable.


class Row(NamedTuple):
    number: int  # From 1, as a spreadsheet shows it.
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass(frozen=True)
class Student:
    row: int
    name: str = ""
    login: str = ""
    email: str = ""
    student_id: str = ""
    section: str = ""
    cells: dict[str, str] = field(default_factory=dict)  # Its system's identity cells, verbatim.
    lti_subject: str = ""

    def __str__(self) -> str:
        return self.name or self.login or self.email or self.student_id or self.lti_subject


@dataclass(frozen=True)
class LeftOut:
    """A row that gives no student. `name` and `clues` tell whose it may be."""

    row: int
    reason: str
    name: str = ""
    clues: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    """A file's cells, kept so that they can be read again with other columns."""

    headers: list[str]
    rows: list[Row]
    separator: str | None  # A workbook has none.
    columns: dict[str, int]  # For each key of COLUMN_LABELS that was read, its column, from 0.

    @property
    def titles(self) -> list[str]:
        """What to call each column."""
        return [" ".join(header.split())[:80] or f"Column {index + 1}" for index, header in enumerate(self.headers)]

    @property
    def titles_read(self) -> dict[str, str]:
        titles = self.titles
        return {key: titles[self.columns[key]] for key in COLUMN_LABELS if key in self.columns}

    @property
    def titles_ignored(self) -> list[str]:
        """But for columns that hold nothing at all."""
        filled = {index for _, cells in self.rows for index, cell in enumerate(cells) if cell.strip()}
        filled |= {index for index, header in enumerate(self.headers) if header.strip()}
        return [
            title for index, title in enumerate(self.titles) if index in filled and index not in self.columns.values()
        ]


@dataclass
class Roster:
    system: str = ""
    students: list[Student] = field(default_factory=list)
    unreadable: list[LeftOut] = field(default_factory=list)
    skipped: list[LeftOut] = field(default_factory=list)  # Staff, test students, repeats and the unenrolled.
    grade_headers: list[str] = field(default_factory=list)
    grade_maxima: dict[str, float] = field(default_factory=dict)  # By header, where the file says.
    notes: list[str] = field(default_factory=list)
    table: Table | None = None  # A list of addresses has none.


def quoted(cell: str) -> str:
    """For a message: short, and with nothing unprintable."""
    shown = "".join(char if char.isprintable() else "\N{REPLACEMENT CHARACTER}" for char in cell[:60].strip())
    return f"“{shown}…”" if len(cell) > 60 else f"“{shown}”"
