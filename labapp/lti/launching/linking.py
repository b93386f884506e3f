"""Ties a platform's course to one here, and each of its links to an assignment."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.models import Course, Enrolment, courses_taught_by
from labapp.coursework.models import Assignment
from labapp.lti.launching.message import Message
from labapp.lti.models import Context, Delivery, Platform
from labapp.lti.scores.outbox import queue_all


def _of_lineage(message: Message) -> QuerySet[Assignment]:
    return Assignment.objects.filter(Q(pk=message.lineage) | Q(copy_of=message.lineage))


def copied_course(user: User, message: Message) -> Course | None:
    """The latest of their own that has the link's assignment. Anyone can write a link, so no one else's is offered."""
    return courses_taught_by(user).filter(pk__in=_of_lineage(message).values("course")).last()


def free_courses(user: User) -> QuerySet[Course]:
    return courses_taught_by(user).filter(archived_at=None, lti_context=None)


def link_course(platform: Platform, message: Message, course: Course) -> Context:
    course.enrolments.update(lti_subject="")  # They may be another platform's.
    return platform.contexts.create(key=message.context.id, course=course, title=message.course_title)


def note_services(context: Context, message: Message) -> None:
    said = {
        "title": message.course_title,
        "members_url": message.members.context_memberships_url or context.members_url,
    }
    if any(getattr(context, name) != value for name, value in said.items()):
        Context.objects.filter(pk=context.pk).update(**said)


def linked_assignment(context: Context, message: Message) -> Assignment | None:
    """What the link names comes first, since an instructor may have picked another lab for the same link."""
    named = _of_lineage(message).filter(course=context.course_id).first()
    link = context.links.filter(key=message.link.id).first() if message.link else None
    return named or (link.assignment if link else None)


@transaction.atomic
def note_link(context: Context, message: Message, assignment: Assignment, seat: Enrolment) -> None:
    """A column is known from the first launch of its link. A student's own launch retries what was refused."""
    assert message.link
    link, is_new = context.links.get_or_create(key=message.link.id, defaults={"assignment": assignment})
    before = link.assignment_id, link.line_item_url
    link.assignment, link.title = assignment, message.link.title
    link.line_item_url = message.grades.lineitem or link.line_item_url
    link.save()
    if is_new or before != (assignment.pk, link.line_item_url):
        link.deliveries.exclude(work__assignment=assignment).delete()
        queue_all(link)
    link.deliveries.filter(work__seat=seat, due_at=None).exclude(error="").update(**Delivery.queued(timezone.now()))
