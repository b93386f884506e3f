"""What a roster would change in a course. Nothing here writes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from django.db.models import QuerySet

from labapp.courses.models import Course, Enrolment
from labapp.courses.rosters.identity import without_zeros
from labapp.courses.rosters.matching import Match, Seats
from labapp.courses.rosters.roster import LABELS, LeftOut, Roster, Student, quoted


class Difference(NamedTuple):
    label: str
    before: str
    after: str


@dataclass(frozen=True)
class Change:
    seat: Enrolment
    values: dict[str, Any]  # By field, only those that differ.
    guessed_by: str

    @property
    def differences(self) -> list[Difference]:
        return [
            Difference(LABELS[key], getattr(self.seat, key), self.values[key]) for key in LABELS if key in self.values
        ]

    @property
    def is_return(self) -> bool:
        return "dropped_at" in self.values


@dataclass
class Changes:
    added: list[Student] = field(default_factory=list)
    changed: list[Change] = field(default_factory=list)
    unchanged: int = 0
    absent: list[Enrolment] = field(default_factory=list)  # Dropped only if the instructor says so.
    unreadable: list[LeftOut] = field(default_factory=list)
    skipped: list[LeftOut] = field(default_factory=list)
    may_drop: bool = True  # Not while an unreadable row could be anyone's.

    @property
    def fingerprint(self) -> str:
        """Differs as soon as a preview would."""
        changed = [(change.seat.pk, change.values, change.differences) for change in self.changed]
        shown = (self.added, changed, [seat.pk for seat in self.absent], self.unreadable, self.may_drop)
        # PostgreSQL gives a stored draft's keys back in another order.
        return hashlib.sha256(json.dumps(shown, default=vars, sort_keys=True).encode()).hexdigest()


def seats_of(course: Course) -> QuerySet[Enrolment]:
    return course.enrolments.select_related("user").order_by("pk")


def compare(roster: Roster, seats: Sequence[Enrolment]) -> Changes:
    index, changes = Seats(seats), Changes(unreadable=list(roster.unreadable), skipped=list(roster.skipped))
    listed: set[Enrolment] = set()
    for match in index.match(_with_one_spelling_of_each_section(roster.students, seats)):
        listed.update(match.seats)
        _record(changes, match, roster.system)
    for left in roster.unreadable:
        listed.update(hinted := index.hinted_at_by(left))
        changes.may_drop &= bool(hinted or left.name)
    changes.absent = [
        seat for seat in seats if not (seat in listed or seat.is_staff or seat.dropped_at or seat.joined_by_code)
    ]
    for rows in (changes.unreadable, changes.skipped):
        rows.sort(key=lambda left: left.row)
    return changes


def _with_one_spelling_of_each_section(students: Sequence[Student], seats: Sequence[Enrolment]) -> list[Student]:
    """Or an extension for "Section A" would miss whoever was typed as "section a". The course's spelling stays."""
    spellings: dict[str, str] = {}
    for section in [seat.section for seat in seats] + [student.section for student in students]:
        spellings.setdefault(section.casefold(), section)
    return [replace(student, section=spellings[student.section.casefold()]) for student in students]


def _record(changes: Changes, match: Match, system: str) -> None:
    student = match.student
    if not match.seats:
        changes.added.append(student)
    elif match.problem:
        changes.unreadable.append(LeftOut(student.row, f"{quoted(str(student))} {match.problem}."))
    elif match.seats[0].is_staff:
        changes.skipped.append(LeftOut(student.row, f"{quoted(str(student))} is on this course's staff."))
    elif values := _new_values(match.seats[0], student, system):
        changes.changed.append(Change(match.seats[0], values, match.guessed_by))
    else:
        changes.unchanged += 1


def _new_values(seat: Enrolment, student: Student, system: str) -> dict[str, Any]:
    values: dict[str, Any] = {key: _better(getattr(seat, key), getattr(student, key)) for key in LABELS}
    values |= {"dropped_at": None, "joined_by_code": False}
    if student.cells:
        known = seat.lms_cells.get(system, {})
        cells = {header: _better(known.get(header, ""), cell) for header, cell in student.cells.items()}
        values["lms_cells"] = seat.lms_cells | {system: known | cells}
    return {key: value for key, value in values.items() if value != getattr(seat, key)}


def _better(known: str, given: str) -> str:
    """A file takes nothing away: neither a value that it lacks, nor the zeros that a spreadsheet dropped."""
    has_lost_zeros = len(given) < len(known) and without_zeros(given) == without_zeros(known)
    return known if has_lost_zeros or not given.strip() else given
