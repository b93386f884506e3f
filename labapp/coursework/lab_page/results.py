"""What came of a step: its runs as tiles, and its attempts with their feedback."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from labapp.coursework.grading import before_penalty
from labapp.coursework.lab_page.sheet import StepState
from labapp.coursework.labs.steps.base import Remark
from labapp.coursework.models import Attempt, Standing
from labapp.runs.models import Run
from labapp.runs.results import board
from labapp.runs.scheduling.runners import Runners

MAX_UNFOLDED = 8


@dataclass(frozen=True)
class Account:
    """One attempt, as its owner reads it."""

    attempt: Attempt
    number: int
    answer_rows: list[tuple[str, str]]
    feedback: list[Remark]  # Neither this nor the points are given while an exam holds them.
    points: float | None  # Before any penalty.
    late_percent: int

    @property
    def remarks(self) -> list[Remark]:
        """What was right comes last, or is folded away."""
        ordered = sorted(self.feedback, key=lambda remark: remark.is_right is True)
        return ordered[: len(ordered) - len(self.folded_remarks)]

    @property
    def folded_remarks(self) -> list[Remark]:
        """Long feedback would bury its mistakes, and push the runs off the screen."""
        return [remark for remark in self.feedback if remark.is_right] if len(self.feedback) > MAX_UNFOLDED else []


def accounts_of(place: StepState) -> list[Account]:
    """The last comes first."""
    marks = list(place.work.marks.filter(step=place.step.id))

    def points(attempt: Attempt) -> float | None:
        has_points = attempt.standing == Standing.GRADED or attempt.share
        return before_penalty(place.step, attempt, marks) if has_points and not place.held_until else None

    return [
        Account(
            attempt,
            number,
            place.step.answer_rows(place.work.variant, attempt.answer),
            [] if place.held_until else attempt.remarks,
            points(attempt),
            place.terms.penalty_percent(attempt.made_at),
        )
        for number, attempt in enumerate(place.attempts, 1)
    ][::-1]


def tiles_of(runs: Sequence[Run]) -> list[board.Tile]:
    """A run that was made again has a launch of its own, and joins its provider's others."""
    launches = groupby(runs, lambda run: run.launch)
    runners = Runners()
    tiles = [tile for launch, own in launches for tile in board.tiles_of(launch, list(own), runners)]
    providers = [run.provider for run in runs]
    return sorted(tiles, key=lambda tile: providers.index(tile.run.provider))
