"""A terminal is its owner's alone. An instructor sees its events and verdicts on the Run page, as for any run."""

from django.db.models import QuerySet

from labapp.accounts.models import User
from labapp.runs.launching import floor
from labapp.runs.models import Launch, Run
from labapp.runs.scheduling.runners import Runners
from sandboxes.report import ProviderStatus


def own_terminals(user: User) -> QuerySet[Run]:
    terminals = Run.objects.filter(owner=user, owner__is_active=True, launch__kind=Launch.Kind.TERMINAL)
    return terminals.select_related("launch")


def status_of(run: Run) -> ProviderStatus | None:
    return Runners().by_name.get(run.provider)


def why_no_keys(run: Run, status: ProviderStatus | None, *, via_proxy: bool) -> str:
    """Typing is custom code. `via_proxy` is of the present request, which may come another way than the launch did."""
    if status is None:
        return f"No runner has {run.provider} any more."
    return floor.refusal(status, via_proxy=via_proxy or run.launch.via_proxy)
