"""The class in numbers. Nothing here names a student, so the projector is given nothing else."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from labapp.coursework.class_view.positions import Position, Status
from labapp.coursework.gradebook.roll import Roll
from labapp.coursework.labs.steps.base import BaseStep
from labapp.coursework.models import Assignment, Score

MOST_MISSES_SHOWN = 6


@dataclass(frozen=True)
class StepTally:
    title: str
    here: int
    stuck: int
    finished: int


@dataclass(frozen=True)
class Miss:
    probe: str
    wrong: int
    asked: int


@dataclass(frozen=True)
class Predictions:
    step: BaseStep
    answered: int
    misses: list[Miss]  # The commonest first.


def status_counts(places: Sequence[Position]) -> list[tuple[Status, int]]:
    counts = Counter(place.status for place in places)
    return [(status, counts[status]) for status in Status]


def step_tallies(assignment: Assignment, places: Sequence[Position]) -> list[StepTally]:
    here = Counter(place.step.id for place in places if place.step)
    stuck = Counter(place.step.id for place in places if place.step and place.status == Status.STUCK)
    finished = Counter(step_id for place in places for step_id in place.finished)
    return [StepTally(step.title, here[step.id], stuck[step.id], finished[step.id]) for step in assignment.lab.steps]


def predictions_of(assignment: Assignment, roll: Roll) -> list[Predictions]:
    """From the attempt that counts, so each student counts once."""
    seats, answered = {seat.pk for seat in roll.seats}, Counter[str]()
    asked, wrong = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
    scores = Score.objects.filter(work__assignment=assignment, attempt__isnull=False)
    for seat, step_id, predicted, mispredicted in scores.values_list(
        "work__seat", "step", "attempt__predicted", "attempt__mispredicted"
    ):
        if predicted and seat in seats:
            answered[step_id] += 1
            asked[step_id].update(set(predicted))
            wrong[step_id].update(set(mispredicted))
    return [
        Predictions(step, answered[step.id], _commonest(wrong[step.id], asked[step.id]))
        for step in assignment.lab.steps
        if answered[step.id]
    ]


def _commonest(wrong: Counter[str], asked: Counter[str]) -> list[Miss]:
    misses = [Miss(probe, count, asked[probe]) for probe, count in wrong.items()]
    return sorted(misses, key=lambda miss: (-miss.wrong, miss.asked, miss.probe))[:MOST_MISSES_SHOWN]
