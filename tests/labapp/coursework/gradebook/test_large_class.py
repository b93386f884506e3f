"""The staff's pages cost the same queries for any class, and no more for the runs that are stored."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from labapp.accounts.models import User
from labapp.courses.models import Enrolment
from labapp.coursework.models import Attempt, Extension, Score, StepLaunch, Work
from labapp.runs.models import Launch, Run

ROUTES = ("gradebook", "assignment-grades", "marking", "class-view", "projector")


def copies(row, changes):
    values = {field.attname: getattr(row, field.attname) for field in row._meta.fields if not field.primary_key}
    return type(row).objects.bulk_create(type(row)(**values | change) for change in changes)


def add_students(model, numbers):
    """Each has a copy of all that the model's work has."""
    users = User.objects.bulk_create(User(username=f"copy-{n}") for n in numbers)
    seats = copies(Enrolment.objects.get(works=model), [{"user_id": user.pk, "name": ""} for user in users])
    works = copies(model, [{"seat_id": seat.pk, "number": n} for seat, n in zip(seats, numbers, strict=True)])
    Extension.objects.bulk_create(Extension(assignment=model.assignment, seat=seat) for seat in seats)
    launches = Launch.objects.bulk_create(Launch(owner=user, tasks={}) for user in users)
    runs = copies(Run.objects.first(), [{"launch_id": each.pk, "owner_id": each.owner_id} for each in launches])
    made = list(zip(works, runs, strict=True))
    StepLaunch.objects.bulk_create(StepLaunch(work=work, step="guess", launch_id=run.launch_id) for work, run in made)
    for attempt in model.attempts.all():
        own = [{"work_id": work.pk, "run_id": attempt.run_id and run.pk} for work, run in made]
        copied, score = copies(attempt, own), model.scores.get(step=attempt.step)
        copies(score, [row | {"attempt_id": score.attempt_id and a.pk} for row, a in zip(own, copied, strict=True)])


def queries(client, url):
    with CaptureQueriesContext(connection) as captured:
        assert client.get(url).status_code == 200
    return [query["sql"] for query in captured]


def busy_work(room):
    seat = room.seat("Student 1", section="A")
    room.predict(seat, ["read-ssh-key"])
    room.pick(seat)
    return Work.objects.get(pk=room.write(seat).work_id)


def test_300_students_take_as_many_queries_as_30(client, room):
    work, counts = busy_work(room), []
    for numbers in (range(1, 30), range(30, 300)):
        add_students(work, numbers)
        counts.append({route: len(queries(client, room.url(route))) for route in ROUTES})
    assert [model.objects.count() for model in (Work, Run, Attempt, Score)] == [300, 300, 900, 900]
    assert counts[0] == counts[1]


def test_no_page_reads_a_report_or_scans_the_runs(client, room):
    def reads_too_much(sql):
        is_scan = False
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                plan = [row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall()]
            is_scan = '"runs_run"' in sql and any(line.startswith("SCAN") for line in plan)
        return is_scan or '."results"' in sql or '."details"' in sql

    work = busy_work(room)
    urls = [*map(room.url, ROUTES), room.url("work", work.seat_id)]
    assert [sql for url in urls for sql in queries(client, url) if reads_too_much(sql)] == []
    assert any(map(reads_too_much, queries(client, Run.objects.get().get_absolute_url())))
