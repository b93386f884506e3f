"""The file that each learning management system imports."""

import re
from collections.abc import Sequence
from typing import ClassVar

from labapp.courses.models import Enrolment
from labapp.courses.rosters.systems import SYSTEMS
from labapp.coursework.exports.grades import Grades
from labapp.coursework.exports.spreadsheet import Cell, csv_text, number


class Shape:
    name: ClassVar[str]
    keys: ClassVar[dict[str, str]]  # The identity columns that it can find a student by, each with our word for it.
    quotes_all: ClassVar[bool] = False

    @property
    def title(self) -> str:
        return SYSTEMS[self.name].title

    def identity(self, seat: Enrolment) -> dict[str, str]:
        """The system's own cells where a roster gave them."""
        kept = seat.lms_cells.get(self.name, {})
        return {header: kept.get(header) or ours for header, ours in self._fallback(seat).items()}

    def keys_for(self, seats: Sequence[Enrolment]) -> list[str]:
        """Those that it will try for this class."""
        return list(self.keys)

    def without_id(self, seats: Sequence[Enrolment]) -> list[Enrolment]:
        keys = self.keys_for(seats)
        return [seat for seat in seats if not any(self.identity(seat)[key].strip("# ") for key in keys)]

    def left_out(self, seats: Sequence[Enrolment]) -> list[Enrolment]:
        """A row with no id can make the system refuse the whole file."""
        return self.without_id(seats)

    def new_header(self, title: str, points: float) -> str:
        """For a column that the system does not have yet."""
        return title

    def chosen_header(self, typed: str) -> str:
        return typed

    def doubt(self, typed: str, points: float) -> str:
        """What may go wrong with this choice of column."""
        return ""

    def csv(self, grades: Grades, headers: Sequence[str]) -> str:
        left_out = set(self.left_out(grades.seats))
        seats = [seat for seat in grades.seats if seat not in left_out]
        identities = [self.identity(seat) for seat in seats]
        columns = self._columns(grades.seats)
        rows: list[list[Cell]] = [[*columns, *headers]]
        for identity, points in zip(identities, grades.totals(seats), strict=True):
            rows.append([*(identity[column] for column in columns), *points])
        return csv_text(self._completed(rows, grades), self.quotes_all)

    def _fallback(self, seat: Enrolment) -> dict[str, str]:
        """Never an account's username or a number of ours, which could be someone else's there."""
        raise NotImplementedError

    def _columns(self, seats: Sequence[Enrolment]) -> list[str]:
        return list(SYSTEMS[self.name].kept)

    def _completed(self, rows: list[list[Cell]], grades: Grades) -> list[list[Cell]]:
        return rows


class Canvas(Shape):
    name = "canvas"
    keys: ClassVar = {"ID": "Canvas id", "SIS User ID": "student id", "SIS Login ID": "login"}
    _TOTAL = re.compile(r"\b(Final|Current|Override) (?=Score|Grade|Points)")

    def left_out(self, seats: Sequence[Enrolment]) -> list[Enrolment]:
        """Canvas falls back on the name, which must then not be one that the student typed."""
        return [seat for seat in self.without_id(seats) if seat.joined_by_code or not seat.name]

    def new_header(self, title: str, points: float) -> str:
        """Canvas ignores a header that reads like a total, and takes a last "(2)" for an id."""
        return re.sub(r"\((\d+)\)$", r"[\1]", self._TOTAL.sub(r"\1-", title))

    def _fallback(self, seat: Enrolment) -> dict[str, str]:
        return {
            "Student": ", ".join(filter(None, _last_and_first(seat))) or str(seat),
            "ID": "",
            "SIS User ID": seat.student_id,
            "SIS Login ID": seat.login or seat.email,
            "Section": seat.section,
        }

    def _completed(self, rows: list[list[Cell]], grades: Grades) -> list[list[Cell]]:
        possible = [assignment.lab.points for assignment in grades.assignments]
        return [rows[0], ["    Points Possible", "", "", "", "", *possible], *rows[1:]]


class Moodle(Shape):
    name = "moodle"
    keys: ClassVar = {"Email address": "e-mail", "Username": "login", "ID number": "student id"}

    def keys_for(self, seats: Sequence[Enrolment]) -> list[str]:
        """It goes by one column alone, so this is the one that most students have."""
        return [max(self.keys, key=lambda key: sum(bool(self.identity(seat)[key]) for seat in seats))]

    def _columns(self, seats: Sequence[Enrolment]) -> list[str]:
        return self.keys_for(seats)

    def _fallback(self, seat: Enrolment) -> dict[str, str]:
        return {"Email address": seat.email, "Username": seat.login, "ID number": seat.student_id}


class Blackboard(Shape):
    name = "blackboard"
    keys: ClassVar = {"Username": "login"}
    quotes_all = True

    def new_header(self, title: str, points: float) -> str:
        return f"{title.replace('|', '/')} [Total Pts: {number(points)} Score]"

    def doubt(self, typed: str, points: float) -> str:
        if not re.search(r"\| ?\d+$", typed):
            return "Without a header that ends in | and a number, Blackboard makes a text column worth no points."
        if (theirs := re.search(r"Total Pts: (\d+(\.\d+)?)", typed)) and float(theirs[1]) != round(points, 2):
            return f"That column is out of {theirs[1]}, and points are not scaled. Set it to {number(points)} there."
        return ""

    def _fallback(self, seat: Enrolment) -> dict[str, str]:
        last, first = _last_and_first(seat)
        return {"Last Name": last, "First Name": first, "Username": seat.login, "Student ID": seat.student_id}


class Brightspace(Shape):
    name = "brightspace"
    keys: ClassVar = {"OrgDefinedId": "student id", "Username": "login"}

    def new_header(self, title: str, points: float) -> str:
        return f"{title} Points Grade"

    def chosen_header(self, typed: str) -> str:
        return typed if " Points Grade" in typed else f"{typed} Points Grade"

    def _fallback(self, seat: Enrolment) -> dict[str, str]:
        return {"OrgDefinedId": seat.student_id, "Username": seat.login}

    def _columns(self, seats: Sequence[Enrolment]) -> list[str]:
        return [key for key in self.keys if any(self.identity(seat)[key] for seat in seats)] or list(self.keys)

    def _completed(self, rows: list[list[Cell]], grades: Grades) -> list[list[Cell]]:
        return [[*rows[0], "End-of-Line Indicator"], *([*row, "#"] for row in rows[1:])]


def _last_and_first(seat: Enrolment) -> tuple[str, str]:
    first, _, last = seat.name.rpartition(" ")
    return last, first


SHAPES = {shape.name: shape for shape in (Canvas(), Moodle(), Blackboard(), Brightspace())}
