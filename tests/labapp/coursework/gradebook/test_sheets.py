from datetime import timedelta

import pytest
from django.utils import timezone

from labapp.coursework.gradebook import marks
from labapp.coursework.models import Assignment, Extension
from tests.labapp.coursework.classroom import LAB, Classroom

HOUR = timedelta(hours=1)


def rows(response):
    return {str(row.seat): row for row in response.context["sheet"].rows}


def test_the_gradebook_adds_up_each_students_assignments(client, room):
    one, _ = room.seat("Student 1"), room.seat("student 0", user=None)
    room.predict(one, wrong=["read-ssh-key"])
    room.pick(one)
    room.assignment = Assignment.objects.create(course=room.course, title="Again", source=LAB)
    room.pick(one)
    room.pick(room.instructor)
    response = client.get(room.url("gradebook"))
    assert [(name, [cell.points for cell in row.cells], row.total) for name, row in rows(response).items()] == [
        ("student 0", [None, None], None),
        ("Student 1", [4, 2], 6),
    ]
    assert response.context["sheet"].points == 18
    assert response.text.count("not signed in yet") == 1


@pytest.mark.parametrize("route", ["gradebook", "assignment-grades"])
def test_late_unmarked_and_overridden_are_told_in_words(client, room, route):
    room.change(due_at=timezone.now() - HOUR)
    seats = {name: room.seat(name) for name in ("on time", "late", "extended", "wrote", "changed")}
    Extension.objects.create(assignment=room.assignment, seat=seats["extended"], due_at=timezone.now() + HOUR)
    room.pick(seats["on time"], made_at=room.assignment.due_at)
    room.pick(seats["late"])
    room.pick(seats["extended"])
    room.write(seats["wrote"])
    marks.override(room.visit(seats["changed"], "pick"), "pick", room.instructor.user, 1, "Told in person.")
    flags = {name: [f for c in row.cells for f in c.flags] for name, row in rows(client.get(room.url(route))).items()}
    assert flags == {"on time": [], "late": ["late"], "extended": [], "wrote": ["to mark"], "changed": ["overridden"]}


@pytest.mark.parametrize("route", ["gradebook", "assignment-grades"])
def test_sections_and_dropped_students_are_shown_on_request(client, room, route):
    room.pick(room.seat("Student 1", section="A & B"))
    room.pick(room.seat("Student 2", section="C"), right=False)
    room.pick(room.seat("Student 3", section="C", dropped_at=timezone.now()))

    def shown(**query):
        response = client.get(room.url(route), query)
        return list(rows(response)), response.context["sheet"].mean

    assert shown() == (["Student 1", "Student 2"], 1)
    assert shown(section="A & B") == (["Student 1"], 2)
    assert shown(section="C", dropped="shown") == (["Student 2", "Student 3"], 0)
    assert "no such section" in client.get(room.url(route), {"section": "D\0"}).text


@pytest.mark.parametrize("route", ["gradebook", "assignment-grades"])
def test_work_that_is_not_graded_yet_is_no_zero(client, room, route):
    room.predict(room.seat("waits"), state="queued")
    room.pick(room.seat("wrong"), right=False)
    shown = rows(client.get(room.url(route)))
    assert (shown["waits"].total, shown["waits"].cells[0].flags, shown["wrong"].total) == (None, ["running"], 0)


def test_each_point_leads_to_its_run_or_else_to_its_answer(client, room):
    seat = room.seat("<i>Student</i>")
    run, picked = room.predict(seat).runs.get(), room.pick(seat)
    marks.override(picked.work, "why", room.instructor.user, 3, "Told in person.")
    response, work = client.get(room.url("assignment-grades")), room.url("work", seat.pk)
    links = [cell.url for cell in rows(response)[seat.name].cells]
    assert links == [run.get_absolute_url(), f"{work}#attempt-{picked.pk}", f"{work}#step-why"]
    assert "&lt;i&gt;Student" in response.text
    for link in links:
        assert f'href="{link}"' in response.text
        path, _, anchor = link.partition("#")
        assert (target := client.get(path)).status_code == 200
        assert not anchor or f'id="{anchor}"' in target.text


@pytest.mark.parametrize("route", ["gradebook", "assignment-grades", "marking", "work", "class-view", "projector"])
def test_only_the_courses_staff_can_open_these_pages(client, room, route):
    student, dropped = room.seat("Student 1"), room.seat("Former", role="assistant", dropped_at=timezone.now())
    room.write(student)
    url = room.url(route, student.pk) if route == "work" else room.url(route)
    statuses = []
    for seat in (room.instructor, room.assistant, student, dropped, Classroom().instructor):
        client.force_login(seat.user)
        statuses.append(client.get(url).status_code)
    assert statuses == [200, 200, 404, 404, 404]
