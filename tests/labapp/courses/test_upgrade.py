"""A database from before seats and coursework is migrated whole."""

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from labapp.accounts.models import User
from labapp.courses.models import Course, JoinCode, open_courses_of, why_no_reset
from labapp.runs.access import visible_runs

RELEASED = [("accounts", "0001_initial"), ("courses", "0002_quotas"), ("runs", "0003_lifecycle")]
LATER_APPS = [("coursework", None), ("socialaccount", None)]


@pytest.mark.django_db(transaction=True)
def test_every_row_and_right_survives():
    executor = MigrationExecutor(connection)
    try:
        executor.migrate([*LATER_APPS, *RELEASED])
        models = executor.loader.project_state(RELEASED).apps
        assert "courses_joincode" not in connection.introspection.table_names()
        fill(models)
        before = rows_of(models)
    finally:
        MigrationExecutor(connection).migrate(executor.loader.graph.leaf_nodes())

    before[0][0]["is_staff"] = True  # The first instructor becomes the administrator.
    assert rows_of(models) == before
    instructor, student = (User.objects.get(username=name) for name in ("instructor", "student"))
    assert open_courses_of(student) == [Course.objects.get()]
    assert visible_runs(instructor).count() == 2
    assert why_no_reset(student, instructor) == ""
    assert not JoinCode.objects.exists(), "an upgrade opens no way in"


def fill(models):
    course = models.get_model("courses.Course").objects.create(title="Demo course", student_sandboxes=3)
    for role in ("instructor", "student"):
        user = models.get_model("accounts.User").objects.create(username=role, password=f"hash-of-{role}")
        course.enrolments.create(user=user, role=role)
    for charged in (course, None):
        launch = user.launches.create(title="Hello", tasks={})
        launch.runs.create(owner=user, course=charged, posture_values={})


def rows_of(models):
    names = ("accounts.User", "courses.Course", "courses.Enrolment", "runs.Launch", "runs.Run")
    return [list(models.get_model(name).objects.order_by("pk").values()) for name in names]
