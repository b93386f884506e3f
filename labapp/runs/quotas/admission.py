"""What a quota lets in: a launch to the line, a run to a sandbox, and an open run to more CPU time.

A launch cannot know what its runs will burn, or when they will start. So the limits are held where a run is claimed,
and a run may burn only what has been reserved for it.
"""

from datetime import datetime

from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.models import Course
from labapp.runs.ending import end_runs
from labapp.runs.models import Run, State
from labapp.runs.quotas.ledger import LEAST_CPU_S, Quota, quotas_of
from labapp.runs.quotas.tokens import token_quota
from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError

RESERVATION_CPU_S = 20


def lock(owner_id: int, course: Course | None) -> None:
    """Until the transaction ends, no one else admits anything for either. SQLite's transactions all take turns."""
    if connection.features.has_select_for_update:
        User.objects.select_for_update(no_key=True).get(pk=owner_id)
        if course:
            Course.objects.select_for_update(no_key=True).get(pk=course.pk)


def check_launch(owner_id: int, course: Course | None, new_terminals: int) -> None:
    """Raises InputError for a launch that waiting would not help. The caller holds the lock."""
    if User.objects.filter(pk=owner_id, is_active=False).exists():  # Since their request began.
        raise InputError({"launch": "This account is switched off."})
    for quota in quotas_of(owner_id, course, timezone.now()):
        if quota.is_spent:
            raise InputError({"launch": quota.cpu_refusal})
        if quota.terminals + max(new_terminals, 1) > quota.sandboxes:
            raise InputError({"launch": _terminal_refusal(quota, new_terminals)})


def check_tokens(owner_id: int, course: Course | None) -> None:
    """Raises InputError for a launch that needs the model, if it could make no call."""
    if (quota := token_quota(owner_id, course, timezone.now())).is_spent:
        raise InputError({"launch": quota.refusal})


def _terminal_refusal(quota: Quota, new_terminals: int) -> str:
    if new_terminals > quota.sandboxes:
        return f"{new_terminals} terminals at once would pass {quota.sandbox_limit}. Open fewer."
    return f"Open terminals leave no room under {quota.sandbox_limit}. A place is free as soon as one of them closes."


def reserve_start(run: Run, now: datetime) -> float | None:
    """The CPU seconds that the run may start with, which the caller stores in the same transaction, with its claim.

    With None it may not start: it has been held in line, or ended.
    """
    if run.owner_id is None:
        return 0
    lock(run.owner_id, run.course)
    quotas = quotas_of(run.owner_id, run.course, now)
    waiting = Run.objects.filter(state=State.QUEUED)
    for quota in quotas:
        if quota.is_spent:
            sharing = waiting.filter(course=run.course, **{} if quota.is_course else {"owner": run.owner_id})
            end_runs(sharing, "cancelled", f"It did not start. {quota.cpu_refusal}")
            return None
    if reason := next(filter(None, map(_why_wait, quotas)), None):
        waiting.filter(pk=run.pk).update(held_for=reason)
        return None
    return min(RESERVATION_CPU_S, *(quota.left_cpu_s for quota in quotas))


def reserve_tokens(run: Run, now: datetime) -> int | None:
    """The tokens that the run may use, as `reserve_start` gives its CPU seconds. Call that first."""
    if not (run.needs_model and run.owner_id):
        return 0
    quota, waiting = token_quota(run.owner_id, run.course, now), Run.objects.filter(state=State.QUEUED)
    if quota.is_spent:
        sharing = waiting.filter(course=run.course, owner=run.owner_id, needs_model=True)
        end_runs(sharing, "cancelled", f"It did not start. {quota.refusal}")
        return None
    if quota.reserved and quota.left < ceilings.MODEL_RUN_TOKENS:
        waiting.filter(pk=run.pk).update(
            held_for="It waits for an open run, which has the last of your tokens reserved."
        )
        return None
    return min(ceilings.MODEL_RUN_TOKENS, quota.left)


def _why_wait(quota: Quota) -> str | None:
    if quota.open >= quota.sandboxes:
        return f"It waits under {quota.sandbox_limit}, until one closes."
    if quota.left_cpu_s < LEAST_CPU_S:
        return (
            f"It waits for an open run to end, since the last of {quota.whose} CPU minutes{quota.where} are reserved."
        )
    return None


@transaction.atomic
def reserve_more(run: Run) -> tuple[float, str]:
    """The CPU seconds added to an open run's reservation. If there are no more after them, also the refusal."""
    assert run.owner_id
    assert run.started_at
    lock(run.owner_id, run.course)
    if run.course:
        run.course.refresh_from_db()  # Its instructor may have changed the quotas.
    tightest = min(quotas_of(run.owner_id, run.course, run.started_at), key=lambda quota: quota.left_cpu_s)
    more_s = min(RESERVATION_CPU_S, tightest.left_cpu_s)
    Run.objects.filter(pk=run.pk, state=State.RUNNING).update(charged_cpu_s=F("charged_cpu_s") + more_s)
    return more_s, tightest.cpu_refusal if more_s < RESERVATION_CPU_S else ""
