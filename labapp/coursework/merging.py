"""When a student's two seats become one, what staff had given the waiting seat goes with it."""

from django.db.models import Model

from labapp.courses.models import Enrolment
from labapp.coursework.grading import rescore_all
from labapp.coursework.models import Extension, Work


def move_coursework(sender: type[Model], kept: Enrolment, absorbed: Enrolment, **signal: object) -> None:
    for extension in absorbed.extensions.all():
        _move_extension(extension, kept)
    for work in absorbed.works.all():
        _move_work(work, kept)
    rescore_all(kept.works.all())


def _move_extension(extension: Extension, kept: Enrolment) -> None:
    """Of two, the more generous holds."""
    own, _ = Extension.objects.get_or_create(assignment=extension.assignment, seat=kept)
    own.due_at = max(filter(None, [own.due_at, extension.due_at]), default=None)
    own.closes_at = max(filter(None, [own.closes_at, extension.closes_at]), default=None)
    own.extra_attempts = max(own.extra_attempts, extension.extra_attempts)
    own.extra_minutes = max(own.extra_minutes, extension.extra_minutes)
    own.save()


def _move_work(work: Work, kept: Enrolment) -> None:
    """No one has sat in a waiting seat, so its work holds only marks and comments."""
    if own := kept.works.filter(assignment=work.assignment_id).first():
        work.marks.update(work=own)
        work.comments.update(work=own)
    else:
        Work.objects.filter(pk=work.pk).update(seat=kept)
