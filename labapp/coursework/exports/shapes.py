"""The file that each learning management system imports."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from labapp.courses.models import Enrolment
from labapp.courses.rosters.headers import plain
from labapp.courses.rosters.systems import SYSTEMS
from labapp.coursework.exports.grades import Grades
from labapp.coursework.exports.spreadsheet import Cell, csv_text, number


@dataclass(frozen=True)
class Target:
    """The system's column that an assignment goes to. No system scales what it is sent, so the file must."""

    header: str
    maximum: float
    lab_points: float

    def scaled(self, points: float | None) -> float | None:
        if points is None or not self.lab_points:
            return points
        return round(points * self.maximum / self.lab_points, 2 if self.maximum >= min(10, self.lab_points) else 4)


class Shape:
    name: ClassVar[str]
    keys: ClassVar[dict[str, str]]  # The identity columns that it can find a student by, each with our word for it.
    quotes_all: ClassVar[bool] = False
    new_maximum: ClassVar[float | None] = None  # Of a column that it makes, if that cannot be the lab's.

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

    def is_bare(self, header: str) -> bool:
        """It names a column by its title alone, and not by the system's id."""
        return not re.search(r"(\(\d+\)|\| ?\d+|>)$", header)

    def title_in(self, header: str) -> str:
        """A column's title without the system's additions, its case or its accents."""
        additions = SYSTEMS[self.name].grade_header
        return plain(additions.sub("", header) if additions else header)

    def doubt(self, header: str) -> str:
        """What may go wrong with this choice of column."""
        return ""

    def csv(self, grades: Grades, targets: Sequence[Target]) -> str:
        left_out = set(self.left_out(grades.seats))
        columns = self._columns(grades.seats)
        rows: list[list[Cell]] = [[*columns, *(target.header for target in targets)]]
        for row in grades.by_assignment.rows:
            if row.seat not in left_out:
                identity = self.identity(row.seat)
                points = [target.scaled(cell.points) for target, cell in zip(targets, row.cells, strict=True)]
                rows.append([*(identity[column] for column in columns), *points])
        return csv_text(self._completed(rows, targets), self.quotes_all)

    def _fallback(self, seat: Enrolment) -> dict[str, str]:
        """Never an account's username or a number of ours, which could be someone else's there."""
        raise NotImplementedError

    def _columns(self, seats: Sequence[Enrolment]) -> list[str]:
        return list(SYSTEMS[self.name].kept)

    def _completed(self, rows: list[list[Cell]], targets: Sequence[Target]) -> list[list[Cell]]:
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

    def _completed(self, rows: list[list[Cell]], targets: Sequence[Target]) -> list[list[Cell]]:
        possible = [target.maximum for target in targets]  # Canvas reads these for new columns only.
        return [rows[0], ["    Points Possible", "", "", "", "", *possible], *rows[1:]]


class Moodle(Shape):
    name = "moodle"
    keys: ClassVar = {"Email address": "e-mail", "Username": "login", "ID number": "student id"}
    new_maximum = 100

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

    def title_in(self, header: str) -> str:
        return plain(header.partition("[Total Pts")[0].partition("|")[0])

    def doubt(self, header: str) -> str:
        if not re.search(r"\| ?\d+$", header):
            return "Without a header that ends in | and a number, Blackboard makes a text column worth no points."
        if shown := re.search(r"Total Pts: [\d.,]+ (Percentage|Letter|Text|Complete)", header):
            return f"That column is set to “{shown[1]}”, and this file holds points. Set it to “Score” there first."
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

    def _completed(self, rows: list[list[Cell]], targets: Sequence[Target]) -> list[list[Cell]]:
        return [[*rows[0], "End-of-Line Indicator"], *([*row, "#"] for row in rows[1:])]


def _last_and_first(seat: Enrolment) -> tuple[str, str]:
    first, _, last = seat.name.rpartition(" ")
    return last, first


SHAPES = {shape.name: shape for shape in (Canvas(), Moodle(), Blackboard(), Brightspace())}
