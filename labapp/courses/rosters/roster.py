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


class RosterError(ValueError):
    """Nothing in the file can be used. The message gives the cause, and the row if one is at fault."""


class Row(NamedTuple):
    number: int  # From 1, as a spreadsheet shows it.
    cells: list[str]


@dataclass(frozen=True)
class Student:
    row: int
    name: str = ""
    login: str = ""
    email: str = ""
    student_id: str = ""
    section: str = ""
    cells: dict[str, str] = field(default_factory=dict)  # Its system's identity cells, verbatim.

    def __str__(self) -> str:
        return self.name or self.login or self.email or self.student_id


@dataclass(frozen=True)
class LeftOut:
    """A row that gives no student. `name` and `clues` tell whose it may be."""

    row: int
    reason: str
    name: str = ""
    clues: tuple[str, ...] = ()


@dataclass
class Roster:
    system: str = ""
    students: list[Student] = field(default_factory=list)
    unreadable: list[LeftOut] = field(default_factory=list)
    skipped: list[LeftOut] = field(default_factory=list)  # Staff, test students and repeats.
    grade_headers: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def quoted(cell: str) -> str:
    """For a message: short, and with nothing unprintable."""
    shown = "".join(char if char.isprintable() else "\N{REPLACEMENT CHARACTER}" for char in cell[:60].strip())
    return f"“{shown}…”" if len(cell) > 60 else f"“{shown}”"
