"""Who may see a run, and who may cancel it. Pages, downloads and websockets all ask here."""

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404

from labapp.accounts.models import User
from labapp.courses.models import students_of
from labapp.runs.models import Launch, Run


def _owners_seen_by(user: User) -> Q:
    """The baseline has no owner, and is open to everyone who is signed in."""
    return Q(owner=user) | Q(owner__in=students_of(user)) | Q(owner=None)


def visible_runs(user: User) -> QuerySet[Run]:
    return Run.objects.filter(_owners_seen_by(user))


def access_run(user: User, pk: int) -> Run:
    """Raises Http404 alike for a run that is missing and one that is someone else's."""
    return get_object_or_404(visible_runs(user).select_related("launch", "owner"), pk=pk)


def access_launch(user: User, pk: int) -> Launch:
    return get_object_or_404(Launch.objects.filter(_owners_seen_by(user)).select_related("owner"), pk=pk)


def check_may_cancel(seen: Launch | Run) -> None:
    """Whoever can see it may, unless it is the baseline's."""
    if seen.owner_id is None:
        raise PermissionDenied("The baseline belongs to everyone, so no one can cancel it.")
