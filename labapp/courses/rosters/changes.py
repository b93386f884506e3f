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


@dataclass(frozen=True)
class Conflict:
    """The list would undo what was done by hand: a drop, or a correction. That stands unless the instructor says so."""

    seat: Enrolment
    key: str
    listed: str | None

    @property
    def id(self) -> str:
        return f"{self.seat.pk}-{self.key}"

    @property
    def difference(self) -> Difference | None:
        """None for a drop."""
        return None if self.listed is None else Difference(LABELS[self.key], getattr(self.seat, self.key), self.listed)


@dataclass
class Changes:
    added: list[Student] = field(default_factory=list)
    changed: list[Change] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    unchanged: int = 0
    imported: dict[Enrolment, dict[str, str]] = field(default_factory=dict)  # Each seat's field, where it differs.
    absent: list[Enrolment] = field(default_factory=list)  # Dropped only if the instructor says so.
    unreadable: list[LeftOut] = field(default_factory=list)
    skipped: list[LeftOut] = field(default_factory=list)
    may_drop: bool = True  # Not while an unreadable row could be anyone's.

    @property
    def absent_from_rosters(self) -> list[Enrolment]:
        return [seat for seat in self.absent if not seat.joined_by_code]

    @property
    def absent_joined(self) -> list[Enrolment]:
        """These may be in the list after all, under details that they never gave, so each is dropped singly."""
        return [seat for seat in self.absent if seat.joined_by_code]

    @property
    def fingerprint(self) -> str:
        """Differs as soon as a preview would."""
        changed = [(change.seat.pk, change.values, change.differences) for change in self.changed]
        conflicts = [(conflict.id, conflict.difference) for conflict in self.conflicts]
        shown = (self.added, changed, conflicts, [seat.pk for seat in self.absent], self.unreadable, self.may_drop)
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
    changes.absent = [seat for seat in seats if not (seat in listed or seat.is_staff or seat.dropped_at)]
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
    else:
        _record_for_seat(changes, match, system)


def _record_for_seat(changes: Changes, match: Match, system: str) -> None:
    seat, student = match.seats[0], match.student
    values = _new_values(seat, student, system)
    conflicts = [Conflict(seat, key, values.pop(key)) for key in list(values) if _was_set_by_hand(seat, key)]
    changes.conflicts += conflicts
    if values:
        changes.changed.append(Change(seat, values, match.guessed_by))
    elif not conflicts:
        changes.unchanged += 1
    said = {key: _better(seat.imported.get(key, ""), getattr(student, key)) for key in LABELS}
    if said != seat.imported:
        changes.imported[seat] = said


def _was_set_by_hand(seat: Enrolment, key: str) -> bool:
    """Whatever no import is known to have set. The name that a student typed on joining is not the instructor's."""
    if key == "dropped_at":
        return bool(seat.dropped_at and seat.dropped_at.timestamp() != seat.imported.get(key))
    if key not in LABELS or (key == "name" and seat.joined_by_code):
        return False
    return without_zeros(getattr(seat, key)) != without_zeros(seat.imported.get(key, ""))


def _new_values(seat: Enrolment, student: Student, system: str) -> dict[str, Any]:
    values: dict[str, Any] = {key: _better(getattr(seat, key), getattr(student, key)) for key in LABELS}
    values |= {"dropped_at": None, "joined_by_code": False}
    if student.lti_subject:
        values["lti_subject"] = student.lti_subject
    if student.cells:
        known = seat.lms_cells.get(system, {})
        cells = {header: _better(known.get(header, ""), cell) for header, cell in student.cells.items()}
        values["lms_cells"] = seat.lms_cells | {system: known | cells}
    return {key: value for key, value in values.items() if value != getattr(seat, key)}


def _better(known: str, given: str) -> str:
    """A file takes nothing away: neither a value that it lacks, nor the zeros that a spreadsheet dropped."""
    has_lost_zeros = len(given) < len(known) and without_zeros(given) == without_zeros(known)
    return known if has_lost_zeros or not given.strip() else given
