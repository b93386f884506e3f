"""A run belongs to the runner that claimed it, for as long as that runner renews its lease."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from labapp.runs.models import Heartbeat, Launch, Run, State
from labapp.runs.quotas.admission import reserve_start, reserve_tokens
from labapp.runs.scheduling.turns import in_line
from labapp.terminals import capacity

LEASE = timedelta(seconds=30)
_IN_MODELS_LINE = Q(needs_model=True) & ~Q(launch__kind=Launch.Kind.TERMINAL)


def held_by(runner: str) -> QuerySet[Run]:
    return Run.objects.filter(state=State.RUNNING, runner=runner)


def is_anyone_waiting() -> bool:
    return in_line().exists()


def claim_first(runner: str, lacking: Collection[str], model_calls: int = 0, *, for_model: bool = False) -> Run | None:
    """Claims the first run in line that may start, passing over those of the `lacking` providers.

    The runner plays as many runs that need the model as it may make calls. `for_model` asks for one of those.
    """
    line = in_line().exclude(provider__in=lacking).filter(runner__in=("", runner))
    if for_model or not model_calls:
        line = line.filter(needs_model=for_model)
    while True:
        # One transaction, so that no launch comes between the choice and the claim.
        with transaction.atomic():
            if (first := line.values_list("pk", "launch__kind", "provider", "needs_model").first()) is None:
                return None
            run_id, kind, provider, needs_model = first
            is_terminal = kind == Launch.Kind.TERMINAL
            if is_terminal and _is_better_kept_elsewhere(runner, provider):
                line = line.exclude(pk=run_id)
            elif needs_model and not is_terminal and held_by(runner).filter(_IN_MODELS_LINE).count() >= model_calls:
                line = line.exclude(_IN_MODELS_LINE)
            elif run := claim(runner, run_id):  # Or else it has left the line.
                return run


def _is_better_kept_elsewhere(runner: str, provider: str) -> bool:
    """Whether this runner has no room for a terminal, and another that has the provider does."""

    def has_room(name: str) -> bool:
        return held_by(name).filter(launch__kind=Launch.Kind.TERMINAL).count() < capacity.for_one_runner()

    return not has_room(runner) and any(
        status.name == provider and status.available and has_room(beat.runner)
        for beat in Heartbeat.living()
        for status in beat.statuses
    )


@transaction.atomic
def claim(runner: str, run_id: int) -> Run | None:
    """None if the run was cancelled, if another runner has it, or if a quota does not let it start."""
    now = timezone.now()
    waiting = Run.objects.filter(pk=run_id, state=State.QUEUED)
    if not (run := waiting.select_related("launch", "course").first()):
        return None
    if (reserved_s := reserve_start(run, now)) is None or (tokens := reserve_tokens(run, now)) is None:
        return None
    claimed = {"state": State.RUNNING, "runner": runner, "started_at": now, "lease_until": now + LEASE}
    claimed |= {"held_for": "", "charged_cpu_s": reserved_s, "charged_tokens": tokens}
    vars(run).update(claimed)
    return run if waiting.update(**claimed) else None


def renew(runner: str, run_ids: Collection[int]) -> set[int]:
    """Returns those of the runs that must stop: the cancelled, and any that the sweep has taken away."""
    held = held_by(runner).filter(pk__in=run_ids)
    held.update(lease_until=timezone.now() + LEASE)
    return set(run_ids) - set(held.filter(cancel_requested=False).values_list("pk", flat=True))
