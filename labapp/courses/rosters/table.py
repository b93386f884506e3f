"""The students in rows under a header."""

import re

from labapp.courses.rosters.fields import MAX_EMAIL_CHARS, CellError, address, checked, spoken_name, tidy
from labapp.courses.rosters.headers import IDENTIFIERS, plain
from labapp.courses.rosters.roster import LeftOut, Roster, Row, Student, Table, quoted
from labapp.courses.rosters.systems import grade_headers, grade_maxima, kept_columns
from labapp.courses.rosters.text import unclosed_quote

_STAFF = re.compile(
    r"instruct|teach|assistant|\bg?ta\b|tutor|prof|lecturer|faculty|staff|grader|marker|designer|builder|observer|"
    r"manager|admin|owner|guest|trainer|reader|librarian|facilitator|coordinator|taenrollment|dozent|enseignant|docent"
)
_STUDENT = re.compile(r"stud|learner|participant|member|audit|teilnehmer|étudiant|estudiante|alumn|aluno")
# A registrar's words and codes for someone who has left the class, or is not yet in it.
_NOT_ENROLLED = re.compile(
    r"\b(drop|withdr|wait|cancel|inactive|deleted|(un|de|not )(registered|enrolled))|^(d|dd|dw|w|wd|wl)$"
)
_NAME_WITH_ID = re.compile(r"(.+) \(([A-Z]{0,2}\d{5,})\)")  # As Workday writes a student.
_AS_DECIMAL = re.compile(r"^(\d+)\.0$")  # An id that a script took for a number.
_NOT_NAMES = ("pointspossible", "points", "date")
_CANVAS_TEST_LOGIN = re.compile(r"[0-9a-f]{40}")
_MAX_CLUES = 20


def read_table(table: Table, system: str) -> Roster:
    reader = _Reader(table, system)
    for row in table.rows:
        reader.read(row)
    if "name" not in table.columns and len(table.columns.keys() & {"first", "last"}) == 1:
        reader.roster.notes.append("Only one part of each name was read: no column was taken for the other.")
    return reader.roster


class _Reader:
    def __init__(self, table: Table, system: str) -> None:
        self.headers, self.columns, self.separator, self.system = table.headers, table.columns, table.separator, system
        self.roster = Roster(
            system, grade_headers=grade_headers(system, table), grade_maxima=grade_maxima(system, table), table=table
        )
        self.kept = kept_columns(system, table)
        self.has_identifiers = bool(self.columns.keys() & set(IDENTIFIERS))

    def read(self, row: Row) -> None:
        raw = {column: row.cell(index) for column, index in self.columns.items()}
        if self.separator and any(_holds_a_row(cell, self.separator) for cell in raw.values()):
            raise unclosed_quote(row.number)
        values = {column: tidy(cell) for column, cell in raw.items()}
        student = self._student(row, values)
        if self._is_part_of_the_head(row, student):
            return
        is_split = self.separator is not None and bool("".join(row.cells[len(self.headers) :]).strip())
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
        name, id_in_name = values.get("name", ""), ""
        if found := _NAME_WITH_ID.fullmatch(name):
            name, id_in_name = found.groups()
        whole = "" if all(halves) else spoken_name(name)
        mark = "#" if self.system == "brightspace" else ""
        return Student(
            row.number,
            name=whole or " ".join(filter(None, halves)),
            login=values.get("login", "").removeprefix(mark),
            email=address(values.get("email", "")),
            student_id=_AS_DECIMAL.sub(r"\1", values.get("student_id", "").removeprefix(mark)) or id_in_name,
            section=values.get("section", ""),
            cells={text: row.cell(index) for text, index in self.kept.items()},
        )

    def _is_part_of_the_head(self, row: Row, student: Student) -> bool:
        """The header again, or a row about the grade columns: their points, dates or posting."""
        if all(row.cell(index) == self.headers[index] for index in self.columns.values()):
            return True
        if _has_identifier(student):
            return False
        is_above = not self.roster.students
        return plain(student.name) in _NOT_NAMES or (is_above and (self.system == "canvas" or not student.name))

    def _reason_to_skip(self, student: Student, values: dict[str, str]) -> str:
        who, role, status = quoted(str(student)), values.get("role", ""), values.get("status", "")
        if _STAFF.search(role.lower()) or _NOT_ENROLLED.search(role.lower()):
            return f"{who} has the role {quoted(role)}."
        if _NOT_ENROLLED.search(status.lower()):
            return f"{who} has the status {quoted(status)}."
        if role and not _STUDENT.search(role.lower()):
            raise CellError(f"The role {quoted(role)} is not known. Write Student, or leave it empty.")
        if self.system == "canvas" and not student.student_id and _is_test_student(student):
            return f"{who} is Canvas's test student."
        if self.system == "blackboard" and student.login.endswith("_previewuser"):
            return f"{who} is Blackboard's preview user."
        if self.system == "blackboard" and status.lower() == "no":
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
