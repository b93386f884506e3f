"""The students in rows under a header."""

import re
from collections.abc import Sequence
from dataclasses import replace

from labapp.courses.rosters.fields import MAX_EMAIL_CHARS, CellError, address, checked, spoken_name, tidy
from labapp.courses.rosters.headers import IDENTIFIERS, Header, plain
from labapp.courses.rosters.roster import LeftOut, Roster, Row, Student, quoted
from labapp.courses.rosters.systems import grade_headers, kept_columns, system_of
from labapp.courses.rosters.text import unclosed_quote

_STAFF = re.compile(
    r"instruct|teach|assistant|\bg?ta\b|tutor|prof|lecturer|faculty|staff|grader|marker|designer|builder|observer|"
    r"manager|admin|owner|guest|trainer|dozent|enseignant|docent"
)
_STUDENT = re.compile(r"stud|learner|participant|member|audit|teilnehmer|étudiant|estudiante|alumn|aluno")
_NOT_NAMES = ("pointspossible", "points", "date")
_CANVAS_TEST_LOGIN = re.compile(r"[0-9a-f]{40}")
_MAX_CLUES = 20


def read_table(header: Header, rows: Sequence[Row], separator: str | None) -> Roster:
    """`rows` follow the header. A workbook has no separator."""
    table = _Table(_with_addresses(header, rows), separator)
    for row in rows:
        table.read(row)
    return table.roster


def _with_addresses(header: Header, rows: Sequence[Row]) -> Header:
    """Where no header names an identifier, a column of addresses is known by its cells."""
    if header.columns.keys() & set(IDENTIFIERS):
        return header
    found = (index for row in rows[:5] for index, cell in enumerate(row.cells) if "@" in cell[1:])
    index = next((index for index in found if index < len(header.cells) and index not in header.columns.values()), None)
    return header if index is None else replace(header, columns=header.columns | {"email": index})


class _Table:
    def __init__(self, header: Header, separator: str | None) -> None:
        self.header, self.separator = header, separator
        self.system = system_of(header)
        self.roster = Roster(self.system, grade_headers=grade_headers(self.system, header))
        self.kept = kept_columns(self.system, header)
        self.columns = dict(header.columns)
        if "ID" in self.kept and self.columns.get("student_id") == self.kept["ID"]:
            del self.columns["student_id"]  # That one is Canvas's own.
        self.has_identifiers = bool(self.columns.keys() & set(IDENTIFIERS))

    def read(self, row: Row) -> None:
        raw = {column: _cell(row, index) for column, index in self.columns.items()}
        if self.separator and any(_holds_a_row(cell, self.separator) for cell in raw.values()):
            raise unclosed_quote(row.number)
        values = {column: tidy(cell) for column, cell in raw.items()}
        student = self._student(row, values)
        if self._is_part_of_the_head(row, student):
            return
        is_split = self.separator is not None and bool("".join(row.cells[len(self.header.cells) :]).strip())
        try:
            if is_split:
                raise CellError(
                    f"It has more cells than the header. Put quotes round one that holds “{self.separator}”."
                )
            if reason := self._reason_to_skip(student, values):
                self.roster.skipped.append(LeftOut(row.number, reason))
            else:
                self.roster.students.append(self._identified(checked(student)))
        except CellError as error:
            clues = (student.login, student.student_id, student.email, *map(tidy, row.cells[:_MAX_CLUES]))
            name = "" if is_split or not _is_short_text(student.name) else student.name
            self.roster.unreadable.append(LeftOut(row.number, str(error), name, tuple(filter(_is_short_text, clues))))

    def _student(self, row: Row, values: dict[str, str]) -> Student:
        halves = [values.get("first", ""), values.get("last", "")]
        whole = "" if all(halves) else spoken_name(values.get("name", ""))
        mark = "#" if self.system == "brightspace" else ""
        return Student(
            row.number,
            name=whole or " ".join(filter(None, halves)),
            login=values.get("login", "").removeprefix(mark),
            email=address(values.get("email", "")),
            student_id=values.get("student_id", "").removeprefix(mark),
            section=values.get("section", ""),
            cells={text: _cell(row, index) for text, index in self.kept.items()},
        )

    def _is_part_of_the_head(self, row: Row, student: Student) -> bool:
        """The header again, or a row about the grade columns: their points, dates or posting."""
        if all(_cell(row, index) == self.header.cells[index] for index in self.columns.values()):
            return True
        if _has_identifier(student):
            return False
        is_above = not self.roster.students
        return plain(student.name) in _NOT_NAMES or (is_above and (self.system == "canvas" or not student.name))

    def _reason_to_skip(self, student: Student, values: dict[str, str]) -> str:
        who, role = quoted(str(student)), values.get("role", "")
        if _STAFF.search(role.lower()):
            return f"{who} has the role {quoted(role)}."
        if role and not _STUDENT.search(role.lower()):
            raise CellError(f"The role {quoted(role)} is not known. Write Student, or leave it empty.")
        if self.system == "canvas" and not student.student_id and _is_test_student(student):
            return f"{who} is Canvas's test student."
        if self.system == "blackboard" and student.login.endswith("_previewuser"):
            return f"{who} is Blackboard's preview user."
        if self.system == "blackboard" and values.get("availability", "").lower() == "no":
            return f"{who} is marked as unavailable in Blackboard."
        return ""

    def _identified(self, student: Student) -> Student:
        if not str(student):
            raise CellError("It has no name, login, e-mail or student id.")
        if self.has_identifiers and not _has_identifier(student):
            raise CellError(f"{quoted(student.name)} has no login, e-mail or student id.")
        if not student.name and " " in str(student):  # A line such as "2 students", under a first column of ids.
            raise CellError(f"{quoted(str(student))} is not a login or a student id, and the row has no name.")
        return student


def _cell(row: Row, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


def _holds_a_row(cell: str, separator: str) -> bool:
    """An open quote runs on to the next one, which may be rows later."""
    first, _, rest = cell.partition("\n")
    return separator in rest or (separator in first and '"' in rest)


def _has_identifier(student: Student) -> bool:
    return bool(student.login or student.email or student.student_id or student.cells.get("ID", "").strip())


def _is_test_student(student: Student) -> bool:
    return bool(_CANVAS_TEST_LOGIN.fullmatch(student.login)) or (not student.login and student.name == "Test Student")


def _is_short_text(text: str) -> bool:
    return 0 < len(text) <= MAX_EMAIL_CHARS and text.isprintable()
