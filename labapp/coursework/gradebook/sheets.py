"""Students against assignments, or against one assignment's steps. A sheet reads scores, and never a run."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, F, Max, Q
from django.urls import reverse

from labapp.courses.models import Enrolment
from labapp.coursework.gradebook.roll import Roll, TermsBook
from labapp.coursework.models import Assignment, Score, Standing, Work
from labapp.coursework.terms import Terms

_WAITING_FLAGS: dict[str, str] = {
    Standing.UNMARKED: "to mark",
    Standing.RUNNING: "running",
    Standing.INTERRUPTED: "interrupted",
    Standing.OUTDATED: "to redo",
}


@dataclass(frozen=True)
class Cell:
    points: float | None = None
    url: str = ""
    flags: Sequence[str] = ()
    leads_to: str = ""
    unmarked: int = 0


@dataclass(frozen=True)
class Row:
    seat: Enrolment
    cells: list[Cell]
    url: str = ""

    @property
    def total(self) -> float | None:
        points = [cell.points for cell in self.cells if cell.points is not None]
        return sum(points) if points else None


@dataclass(frozen=True)
class Column:
    title: str
    points: float
    url: str = ""
    mean: float | None = None
    unmarked: int = 0


@dataclass(frozen=True)
class Sheet:
    columns: list[Column]
    rows: list[Row]

    @property
    def points(self) -> float:
        return sum(column.points for column in self.columns)

    @property
    def mean(self) -> float | None:
        return _mean(row.total for row in _enrolled(self.rows))

    @property
    def scored_count(self) -> int:
        return sum(row.total is not None for row in _enrolled(self.rows))

    @property
    def student_count(self) -> int:
        return len(_enrolled(self.rows))

    @property
    def unmarked(self) -> int:
        return sum(column.unmarked for column in self.columns)


def course_sheet(assignments: Sequence[Assignment], roll: Roll) -> Sheet:
    book = TermsBook(assignments)
    works = Work.objects.filter(assignment__in=assignments).annotate(
        counted_at=Max("scores__attempt__made_at"), overrides=Count("scores", filter=Q(scores__is_overridden=True))
    )
    by_place = {(work.assignment_id, work.seat_id): work for work in works}
    waiting = Score.objects.filter(work__assignment__in=assignments, standing__in=_WAITING_FLAGS, is_overridden=False)
    waits = set(waiting.values_list("work", "standing"))

    def cell(assignment: Assignment, seat: Enrolment) -> Cell:
        url = reverse("work", args=[assignment.pk, seat.pk])
        if not (work := by_place.get((assignment.pk, seat.pk))):
            return Cell(url=url)
        flags = [flag for standing, flag in _WAITING_FLAGS.items() if (work.pk, standing) in waits]
        flags += _flags(book.terms(assignment, seat.pk), work.counted_at, bool(work.overrides))
        return Cell(work.points if work.counted_at or work.overrides else None, url, flags, unmarked=work.unmarked)

    rows = [Row(seat, [cell(assignment, seat) for assignment in assignments]) for seat in roll.seats]
    heads = [(each.title, each.lab.points, reverse("assignment-grades", args=[each.pk])) for each in assignments]
    return _sheet(heads, rows)


def assignment_sheet(assignment: Assignment, roll: Roll) -> Sheet:
    book, steps = TermsBook([assignment]), assignment.lab.steps
    scores = Score.objects.filter(work__assignment=assignment).annotate(
        seat_pk=F("work__seat"), counted_at=F("attempt__made_at")
    )
    by_place = {(score.seat_pk, score.step): score for score in scores}

    def row(seat: Enrolment) -> Row:
        url, terms = reverse("work", args=[assignment.pk, seat.pk]), book.terms(assignment, seat.pk)
        found = [by_place.get((seat.pk, step.id)) for step in steps]
        return Row(seat, [_step_cell(s, s.counted_at, terms, url) if s else Cell() for s in found], url)

    return _sheet([(step.title, step.points, "") for step in steps], list(map(row, roll.seats)))


def _step_cell(score: Score, counted_at: datetime | None, terms: Terms, work_url: str) -> Cell:
    """Its link leads to whatever the points rest on."""
    flags = _flags(terms, counted_at, score.is_overridden)
    if score.is_overridden:
        return Cell(score.points, f"{work_url}#step-{score.step}", flags, "the override")
    if waiting := _WAITING_FLAGS.get(score.standing):
        flags.insert(0, waiting)
    if score.run_id:
        return Cell(score.points, reverse("run", args=[score.run_id]), flags, "the run", score.unmarked)
    if score.attempt_id:
        return Cell(score.points, f"{work_url}#attempt-{score.attempt_id}", flags, "the answer", score.unmarked)
    return Cell(None, f"{work_url}#step-{score.step}", flags, "the answer", score.unmarked)


def _flags(terms: Terms, counted_at: datetime | None, is_overridden: bool) -> list[str]:
    """Work is late even where that costs nothing."""
    is_late = counted_at is not None and terms.is_late(counted_at)
    return ["late"] * is_late + ["overridden"] * is_overridden


def _sheet(heads: Sequence[tuple[str, float, str]], rows: list[Row]) -> Sheet:
    columns = []
    for place, head in enumerate(heads):
        cells = [row.cells[place] for row in _enrolled(rows)]
        unmarked = sum(cell.unmarked for cell in cells)
        columns.append(Column(*head, _mean(cell.points for cell in cells), unmarked))
    return Sheet(columns, rows)


def _enrolled(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if not row.seat.dropped_at]


def _mean(points: Iterable[float | None]) -> float | None:
    scored = [each for each in points if each is not None]
    return statistics.fmean(scored) if scored else None
