"""The export for a spreadsheet: totals, or each step of one assignment."""

from labapp.courses.models import Enrolment
from labapp.coursework.exports.grades import Grades
from labapp.coursework.exports.spreadsheet import Cell, csv_text, number

_IDENTITY = ("Name", "Login", "E-mail", "Student ID", "Section")


def plain_csv(grades: Grades, by_step: bool) -> str:
    totals = grades.totals(grades.seats)
    if by_step:
        columns = [(step.title, step.points) for step in grades.assignments[0].lab.steps]
    else:
        columns = [(assignment.title, assignment.lab.points) for assignment in grades.assignments]
    columns.append(("Total", sum(points for _, points in columns)))
    rows: list[list[Cell]] = [[*_IDENTITY, *(f"{title} (out of {number(points)})" for title, points in columns)]]
    for seat, parts, own in zip(grades.seats, grades.by_step() if by_step else totals, totals, strict=True):
        given = [points for points in own if points is not None]
        rows.append([*_identity(seat), *parts, sum(given) if given else None])
    return "\ufeff" + csv_text(rows)  # Excel reads UTF-8 only after this mark.


def _identity(seat: Enrolment) -> list[str]:
    login = seat.login or (seat.user.username if seat.user else "")
    return [str(seat), login, seat.email, seat.student_id, seat.section]
