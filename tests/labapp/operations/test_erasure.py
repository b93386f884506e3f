from datetime import timedelta

import pytest
from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from django.db import connection
from django.test import Client
from django.urls import reverse

from labapp.accounts.links import issue_link
from labapp.accounts.models import User
from labapp.courses.models import Course, Enrolment, SeatLink
from labapp.courses.rosters.importing import draft_of, keep_draft
from labapp.courses.rosters.roster import LeftOut, Roster, Student
from labapp.coursework.models import Comment, Extension, Mark
from labapp.lti.models import Platform
from labapp.operations.erasure.erasing import erase
from labapp.operations.erasure.person import Person, search
from labapp.postures.models import SavedPosture
from labapp.runs.models import Run, State, StoredEvent
from labapp.submissions.models import Submission
from tests.labapp.coursework.classroom import Classroom

# The tables that hold nothing of one student's. A new one fails the walk until it is filled there, or listed here.
OF_NO_STUDENT = """
    auth_permission auth_group auth_group_permissions django_content_type django_migrations
    accounts_user_groups accounts_user_user_permissions account_emailconfirmation
    socialaccount_socialapp socialaccount_socialtoken
    courses_course courses_joincode coursework_courselab coursework_assignment coursework_demoseeding runs_heartbeat
    scenarios_coursescenario lti_platform lti_deployment lti_signingkey lti_invitation lti_context lti_link
"""
ERASED_FOR_ALL = {"submissions_submission"}


def every_table():
    with connection.cursor() as cursor:
        tables = {}
        for table in connection.introspection.table_names():
            cursor.execute(f"select * from {table}")
            tables[table] = sorted(map(repr, cursor.fetchall()))
    return tables


@pytest.fixture
def room(db):
    room = Classroom()
    room.other_course = Course.objects.create(title="Next term")
    keep_draft(room.instructor, Roster())
    context = Platform.objects.create().contexts.create(course=room.course)
    context.links.create(assignment=room.assignment, line_item_url="https://lms.lab.test/1")
    return room


def fill(room, login, name="Zoë Example"):
    """Stores one of everything that a student can have. Returns their account, and their unclaimed seat."""
    details = {"login": login, "email": f"{login}@example.edu", "student_id": f"id-{login}"}
    user = User.objects.create_user(login)
    seat = room.seat(name, user=user, **details)
    waiting = room.other_course.enrolments.create(role="student", name=name, email=details["email"].upper())
    attempt, by = room.predict(seat), room.instructor.user
    StoredEvent.objects.create(run=attempt.runs.get(), seq=1, line="{}")
    Mark.objects.create(work=attempt.work, step="guess", points=1, by=by)
    Comment.objects.create(work=attempt.work, text="Well done.", by=by)
    Extension.objects.create(assignment=room.assignment, seat=seat)
    attempt.work.score_changes.create(step="guess", before=4, after=2, cause="undecided")
    SavedPosture.objects.create(owner=user, name="Mine", values={})
    SocialAccount.objects.create(user=user, provider="university", uid=login)
    EmailAddress.objects.create(user=user, email=details["email"])
    issue_link(user, "reset")
    user.tokens.create(digest=login)
    user.lti_connections.create(subject=login)
    for linked in (seat, waiting):
        SeatLink.draw(timedelta(days=1), seat=linked, by=by).save()
    Client().force_login(user)
    roster = draft_of(room.instructor)
    roster.students.append(Student(1, name=name, **details))
    roster.skipped.append(LeftOut(2, "It repeats row 1.", clues=(login,)))
    keep_draft(room.instructor, roster)
    return user, waiting


def test_the_responses_that_are_kept_for_repeats_go_too(room):
    user, _ = fill(room, "student-1")
    Submission.objects.create(digest="slips", encrypted_response="a page with their name")
    person = search(user.username)[0][0]
    erase(person, [], room.instructor.user)
    assert Submission.objects.get().encrypted_response == ""


def test_nothing_of_theirs_is_left_and_nothing_else_is_touched(room, administrator, client):
    _, namesakes_seat = fill(room, "student-1")
    before = every_table()
    user, waiting = fill(room, "student-11")
    filled = every_table()
    assert {table for table in filled if filled[table] == before[table]} == {*OF_NO_STUDENT.split(), *ERASED_FOR_ALL}

    [person, _] = client.post(reverse("find-student"), {"detail": "Student-11@example.edu"}).context["found"]
    assert person.user == user
    preview = client.get(address := reverse("erase-account", args=[user.pk]))
    assert list(preview.context["counts"].values()) == [1, 1, 1, 1, 1, 1, 1, 2, 1]
    assert (preview.context["form"].lookalikes, preview.context["form"].ticked) == (
        [namesakes_seat, waiting],
        [waiting],
    )
    refusal = client.post(address, {"typed": "student-1", "seats": [waiting.pk]})
    assert "Nothing was deleted" in refusal.text
    assert refusal.context["form"].ticked == [waiting]
    assert every_table() == filled

    assert client.post(address, {"typed": " Student-11", "seats": [waiting.pk]}).status_code == 302
    assert every_table() == before


def test_a_student_who_never_claimed_a_seat_is_deleted_too(room, administrator, client):
    before = every_table()
    seat = room.seat("Zoë  Example", user=None, student_id="007")
    keep_draft(room.instructor, Roster(students=[Student(1, student_id="007")]))
    assert client.post(reverse("find-student"), {"detail": "00"}).context["found"] == []
    [person] = client.post(reverse("find-student"), {"detail": "007"}).context["found"]
    assert person.seats == [seat]
    client.post(reverse("erase-seat", args=[seat.pk]), {"typed": "Zoë Example"})
    assert every_table() == before


def test_no_other_seat_can_be_slipped_in(room, administrator, client):
    seat, other = room.seat("Student 1"), room.seat("Student 2", user=None)
    typed = {"typed": seat.user.username, "seats": [other.pk]}
    assert "Nothing was deleted" in client.post(reverse("erase-account", args=[seat.user_id]), typed).text
    assert Enrolment.objects.filter(pk__in=[seat.pk, other.pk]).count() == 2


def test_staff_and_administrators_cannot_be_deleted(room, administrator, client):
    for user in (room.assistant.user, administrator):
        assert client.post(reverse("erase-account", args=[user.pk]), {"typed": user.username}).status_code == 404


def test_open_runs_are_cancelled_and_must_end_first(room, administrator, client):
    seat = room.seat("Student 1")
    run = room.predict(seat, state=State.RUNNING).runs.get()
    address, typed = reverse("erase-account", args=[seat.user_id]), {"typed": seat.user.username}
    assert "have been cancelled" in client.post(address, typed).text
    assert Run.objects.get(pk=run.pk).cancel_requested
    Run.objects.update(state=State.QUEUED)
    assert client.post(address, typed).status_code == 302
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    ("typed", "is_found"),
    [("zoe sorli", True), ("SØRLI, ZOË", True), ("Sorli,Zoe", True), ("Zoë", False), (",", False)],
)
def test_a_name_is_found_whatever_its_accents_and_order(room, typed, is_found):
    seated, by_account = room.seat("Zoë Sørli").user, User.objects.create(username="zs", first_name="Zoe Sørli")
    waiting = room.other_course.enrolments.create(role="student", name="Sorli, Zoë")
    accounts, seats = search(typed)
    found = [person.user for person in accounts] + [person.seats[0] for person in seats]
    assert found == ([seated, by_account, waiting] if is_found else [])
    assert Person.of_account(seated).lookalikes() == [waiting]


def test_a_left_out_roster_row_goes_however_it_spells_the_name(room):
    person = Person.of_account(room.seat("Zoë Example").user)
    rows = [LeftOut(1, "It has no id.", name=name) for name in ("Example, Zoe", "Example, Other")]
    keep_draft(room.instructor, Roster(unreadable=rows))
    erase(person, [], by=room.instructor.user)
    assert draft_of(room.instructor).unreadable == rows[1:]
