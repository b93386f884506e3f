"""Puts scores in the outbox, in the transaction that changes them, so that no crash can come between the two."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from labapp.coursework.models import Work
from labapp.lti.models import Delivery, Link


def queue_score(work: Work, **signal: object) -> None:
    links = list(Link.objects.filter(assignment=work.assignment_id).exclude(line_item_url=""))
    if not links or not work.assignment.lab.points:
        return
    score, now = _score_of(work), timezone.now()
    for link in links:
        stored = Delivery.objects.filter(link=link, work=work)
        if stored.exists():
            # One that waits may wait for an exam's close, which may just have moved.
            stored.exclude(due_at=None, **score).update(**score, **Delivery.queued(now))
        elif score["progress"] != Delivery.Progress.NO_SCORE:
            Delivery.objects.create(link=link, work=work, due_at=now, **score)


@transaction.atomic
def queue_all(link: Link) -> None:
    """For a column that is new, or has moved."""
    for work in link.assignment.works.exclude(points=None):
        queue_score(work)
    link.deliveries.update(**Delivery.queued(timezone.now()))


def _score_of(work: Work) -> dict[str, Any]:
    """Work with an unmarked answer goes with no points: a platform would show those so far as the grade."""
    lab, scores = work.assignment.lab, list(work.scores.select_related("attempt"))
    scored = [score for score in scores if score.attempt or score.is_overridden]
    counted_at = [score.attempt.made_at for score in scores if score.attempt]
    if work.unmarked:
        progress, counted_at = Delivery.Progress.UNMARKED, list(work.attempts.values_list("made_at", flat=True))
    else:
        progress = Delivery.Progress.GRADED if scored else Delivery.Progress.NO_SCORE
    return {
        "progress": progress,
        "points": work.points if progress == Delivery.Progress.GRADED else None,
        "maximum": round(lab.points, 2),
        "is_complete": len(scored) == len(lab.steps),
        "submitted_at": max(counted_at, default=None),
    }
