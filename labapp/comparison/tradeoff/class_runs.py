"""The runs that stand for a class. However many it has stored, only so many are read."""

from collections import Counter

from labapp.courses.models import Course
from labapp.runs.models import UNMEASURED_OUTCOMES, Launch, Run, State

LOOKED_AT = 5000
PER_PROVIDER = 200
PER_STUDENT = 10  # On each provider, so that one keen student is not the class.
SAMPLE_COLUMNS = ("task_name", "provider", "posture_values", "runner", "outcome", "results")


def class_runs(course: Course) -> list[Run]:
    """Newest first. Those of staff and of dropped students are left out."""
    students = set(course.students.exclude(user=None).values_list("user", flat=True))
    latest = Run.objects.filter(course=course, started_at__isnull=False).order_by("-started_at")
    rows = latest.values_list("pk", "owner", "provider", "state", "outcome", "launch__kind")[:LOOKED_AT]
    by_provider, by_student = Counter[str](), Counter[tuple[int, str]]()
    chosen = []
    for pk, owner, provider, state, outcome, kind in rows:
        measures = state == State.FINISHED and outcome not in UNMEASURED_OUTCOMES and kind != Launch.Kind.TERMINAL
        has_room = by_provider[provider] < PER_PROVIDER and by_student[owner, provider] < PER_STUDENT
        if owner in students and measures and has_room:
            by_provider[provider] += 1
            by_student[owner, provider] += 1
            chosen.append(pk)
    return list(Run.objects.filter(pk__in=chosen).only(*SAMPLE_COLUMNS).order_by("-pk"))
