"""First-attempt accuracy by concept, across a course's labs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from labapp.courses.models import Course
from labapp.coursework.grading import before_penalty
from labapp.coursework.labs.steps.base import BaseStep
from labapp.coursework.labs.steps.predict import Predict, probe_of
from labapp.coursework.models import Assignment, Attempt, Standing


@dataclass
class Accuracy:
    shares: list[float] = field(default_factory=list)  # One for each prediction or answer.
    seats: set[int] = field(default_factory=set)

    @property
    def percent(self) -> float | None:
        return 100 * fmean(self.shares) if self.shares else None


@dataclass
class ConceptRow:
    concept: str
    by_section: dict[str, Accuracy] = field(default_factory=lambda: defaultdict(Accuracy))
    overall: Accuracy = field(default_factory=Accuracy)
    labs: dict[int, Assignment] = field(default_factory=dict)


def concept_rows(course: Course) -> list[ConceptRow]:
    """The least understood first. Only students who are not dropped count."""
    assignments = {assignment.pk: assignment for assignment in course.assignments.all()}
    rows: dict[str, ConceptRow] = {}
    for attempt in _first_attempts(course):
        work, assignment = attempt.work, assignments[attempt.work.assignment_id]
        step = assignment.lab.step(attempt.step)
        for concepts, share in _shares(step, attempt) if step else ():
            for concept in concepts:
                row = rows.setdefault(concept, ConceptRow(concept))
                row.labs[assignment.pk] = assignment
                for accuracy in (row.overall, row.by_section[work.seat.section]):
                    accuracy.shares.append(share)
                    accuracy.seats.add(work.seat_id)
    return sorted(rows.values(), key=lambda row: (row.overall.percent, row.concept))


def _first_attempts(course: Course) -> list[Attempt]:
    """An attempt that was interrupted or given back was never judged, so the next is the first."""
    judged = Attempt.objects.filter(
        work__seat__in=course.students, standing__in=(Standing.GRADED, Standing.UNMARKED), is_set_aside=False
    )
    first: dict[tuple[int, str], Attempt] = {}
    for attempt in judged.select_related("work__seat").prefetch_related("marks").defer("answer", "feedback"):
        first.setdefault((attempt.work_id, attempt.step), attempt)
    return [attempt for attempt in first.values() if attempt.standing == Standing.GRADED]


def _shares(step: BaseStep, attempt: Attempt) -> Iterator[tuple[Sequence[str], float]]:
    """Each prediction counts by itself, for its probe's concepts and its step's."""
    if isinstance(step, Predict):
        for label in attempt.predicted:
            probe = probe_of(label.partition(" ")[0], step.runs)
            yield list({*step.concepts, *(probe.concepts if probe else ())}), label not in attempt.mispredicted
    elif attempt.share is not None:
        yield step.concepts, attempt.share
    elif step.points:
        yield step.concepts, before_penalty(step, attempt, list(attempt.marks.all())) / step.points
