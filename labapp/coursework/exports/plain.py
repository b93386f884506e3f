"""The export for a spreadsheet: totals, or each step of one assignment."""

from labapp.courses.models import Enrolment
from labapp.coursework.exports.grades import Grades
from labapp.coursework.exports.spreadsheet import Cell, csv_text, number

_IDENTITY = ("Name", "Login", "E-mail", "Student ID", "Section")


def plain_csv(grades: Grades, by_step: bool) -> str:
    sheet = grades.by_step if by_step else grades.by_assignment
    columns = [*((column.title, column.points) for column in sheet.columns), ("Total", sheet.points)]
    rows: list[list[Cell]] = [[*_IDENTITY, *(f"{title} (out of {number(points)})" for title, points in columns)]]
    rows += [[*_identity(row.seat), *(cell.points for cell in row.cells), row.total] for row in sheet.rows]
    return "\ufeff" + csv_text(rows)  # Excel reads UTF-8 only after this mark.


def _identity(seat: Enrolment) -> list[str]:
    login = seat.login or (seat.user.username if seat.user else "")
    return [str(seat), login, seat.email, seat.student_id, seat.section]
