"""Fills a throwaway database with a term's work, by copying the rows of the few finished launches that it has."""

import random
from collections import defaultdict
from datetime import timedelta
from itertools import count, cycle, islice

import yaml
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Max
from django.utils import timezone

from labapp.coursework import attempts, grading
from labapp.coursework.models import Assignment, Attempt, StepLaunch, Work
from labapp.runs.models import Launch, Run, StoredEvent

LAB_SHARE = 0.5  # Of the launches, those that are attempts at a lab's step.
BEGAN_DAYS_AGO = 101
AttemptRun = Attempt.runs.through


class Original:
    """A launch to be copied, and the graded attempt that it makes at its step."""

    def __init__(self, launch):
        self.launch, self.runs = launch, list(launch.runs.defer("results", "details"))
        self.events = StoredEvent.objects.filter(run__launch=launch).count()
        self.step, self.attempt = f"step-{launch.pk}", None

    def as_step(self):
        runs = [{"provider": run.provider, "posture": run.posture_name} for run in self.runs]
        task = self.runs[0].task_name
        return {"id": self.step, "kind": "run", "title": self.launch.title, "points": 1, "task": task, "runs": runs}

    def answer(self, work):
        self.attempt = work.attempts.create(step=self.step)
        self.attempt.runs.set(self.runs)
        grading.grade(self.attempt)
        assert self.attempt.share == 1


class Term:
    """Every student of the course has work on every assignment. Only the launches, and their attempts, grow."""

    def __init__(self, course, assignments, runs_a_day=1000):
        self._course, self._random, self._runs_a_day = course, random.Random(0), runs_a_day
        self._began = timezone.now() - timedelta(days=BEGAN_DAYS_AGO)
        self._originals = [Original(launch) for launch in Launch.objects.order_by("pk")]
        steps = [original.as_step() for original in self._originals]
        source = yaml.safe_dump({"name": "copies", "title": "Make the runs", "minutes": 10, "steps": steps})
        course.assignments.all().delete()
        self.assignments = [
            Assignment.objects.create(course=course, title=f"Lab {number}", source=source, opens_at=self._began)
            for number in range(1, assignments + 1)
        ]
        self._works = [attempts.work_of(each, seat) for each in self.assignments for seat in course.students]
        for original in self._originals:
            original.answer(self._works[0])

    @transaction.atomic
    def add_baseline(self, runs):
        copies = _Copies()
        for run in islice(cycle(run for original in self._originals for run in original.runs), runs):
            copies.of_run(run, launch=copies.add(run.launch, owner=None), owner=None, course=None)
        copies.store()

    @transaction.atomic
    def grow_to(self, runs, events):
        """At least so many of each. Launches with many events and with few take turns, so as to reach both."""
        copies, events_a_run = _Copies(), events / runs
        has_runs, has_events = Run.objects.count(), StoredEvent.objects.count()
        *light, heavy = sorted(self._originals, key=lambda original: original.events / len(original.runs))
        while has_runs < runs or has_events < events:
            original = heavy if has_events < events_a_run * has_runs or not light else self._random.choice(light)
            self._launch(copies, original, self._began + timedelta(days=has_runs / self._runs_a_day))
            has_runs, has_events = has_runs + len(original.runs), has_events + original.events
        copies.store()
        grading.rescore_all(Work.objects.all())

    def _launch(self, copies, original, at):
        work = self._random.choice(self._works)
        owner, at = work.seat.user_id, connection.ops.adapt_datetimefield_value(at)
        launch = copies.add(original.launch, owner=owner, created_at=at)
        whose = {"launch": launch, "owner": owner, "course": self._course.pk}
        runs = [copies.of_run(run, **whose, sent_at=at, started_at=at, finished_at=at) for run in original.runs]
        if self._random.random() < LAB_SHARE:
            attempt = copies.add(original.attempt, work=work.pk, run=runs[0], made_at=at)
            copies.new[StepLaunch].append(StepLaunch(work=work, step=original.step, launch_id=launch))
            copies.new[AttemptRun] += [AttemptRun(attempt_id=attempt, run_id=run) for run in runs]


class _Copies:
    """The database does the copying, since the ORM would take many minutes."""

    def __init__(self):
        self.new = defaultdict(list)
        self._rows, self._runs = defaultdict(list), []
        self._ids = {
            model: count(model.objects.aggregate(last=Max("pk", default=0))["last"] + 1)
            for model in (Launch, Run, Attempt)
        }

    def add(self, original, **changes):
        """Returns the id that the copy will have."""
        changes["id"] = next(self._ids[type(original)])
        self._rows[type(original), tuple(changes)].append([*changes.values(), original.pk])
        return changes["id"]

    def of_run(self, run, **changes):
        self._runs.append([pk := self.add(run, **changes), run.pk])
        return pk

    def store(self):
        with connection.cursor() as cursor:
            for (model, changed), rows in self._rows.items():
                cursor.executemany(_copying(model, changed, "id"), rows)
            cursor.executemany(_copying(StoredEvent, ["run"], "run_id"), self._runs)
            for statement in connection.ops.sequence_reset_sql(no_style(), list(self._ids)):
                cursor.execute(statement)
        for model, rows in self.new.items():
            model.objects.bulk_create(rows)


def _copying(model, changed, found_by):
    quote, meta = connection.ops.quote_name, model._meta
    given = [quote(meta.get_field(name).column) for name in changed]
    kept = [quote(field.column) for field in meta.fields if field.name not in changed and not field.primary_key]
    into, values = ", ".join(given + kept), ", ".join(["%s"] * len(given) + kept)
    return f"INSERT INTO {meta.db_table} ({into}) SELECT {values} FROM {meta.db_table} WHERE {found_by} = %s"
