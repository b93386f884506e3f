"""Who may see a run, and who may cancel it. Pages, downloads and websockets all ask here."""

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import Http404
from django.shortcuts import get_object_or_404

from labapp.accounts.models import User
from labapp.courses.models import student_seats_seen_by
from labapp.runs.models import Launch, Run


def _of_their_students(user: User) -> Q:
    """Launched under the course in which they teach its owner, or under none before the owner was dropped."""
    seats = student_seats_seen_by(user).filter(user=OuterRef("owner"))
    seats_then = seats.filter(Q(dropped_at=None) | Q(dropped_at__gt=OuterRef("launch__created_at")))
    return Q(Exists(seats.filter(course=OuterRef("course")))) | Q(Exists(seats_then), course=None)


def visible_runs(user: User) -> QuerySet[Run]:
    """The baseline has no owner, and is open to everyone who is signed in."""
    return Run.objects.filter(Q(owner=user) | Q(owner=None) | _of_their_students(user))


def launches_in_history(user: User) -> QuerySet[Launch]:
    """Naming the owners lets an index find each one's newest, so that only those are checked."""
    students = set(student_seats_seen_by(user).exclude(user=None).values_list("user", flat=True))
    if not students:
        return Launch.objects.filter(owner=user)
    # Not an Exists, which PostgreSQL may work out for every run at once.
    seen = Subquery(Run.objects.filter(_of_their_students(user), launch=OuterRef("pk")).order_by().values("pk")[:1])
    launches = Launch.objects.filter(owner__in=[user.pk, *students]).alias(seen_run=seen)
    return launches.filter(Q(owner=user) | Q(seen_run__isnull=False))


def access_run(user: User, pk: int) -> Run:
    """Raises Http404 alike for a run that is missing and one that is someone else's."""
    return get_object_or_404(visible_runs(user).select_related("launch", "owner"), pk=pk)


def access_launch(user: User, pk: int) -> Launch:
    """Its owner asks at every refresh, and the full rule takes longer to build than their page does."""
    launch = get_object_or_404(Launch, pk=pk)
    if launch.owner_id == user.pk:
        launch.owner = user
    elif not visible_runs(user).filter(launch=launch).exists():
        raise Http404
    return launch


def check_may_cancel(seen: Launch | Run) -> None:
    """Whoever can see it may, unless it is the baseline's."""
    if seen.owner_id is None:
        raise PermissionDenied("The baseline belongs to everyone, so no one can cancel it.")
