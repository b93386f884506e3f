"""An administrator switches an account off, and on again."""

import pytest
from django.test import Client
from django.urls import reverse

from labapp.accounts.links import issue_link
from labapp.accounts.sessions import still_signed_in
from labapp.runs.models import Run
from sandboxes.policy.posture import InputError
from tests.labapp.courses.people.acts import PASSWORD, browser_of, link_for, sign_in, url_of, waiting_seat, who
from tests.labapp.runs.test_quotas import claim_all

pytestmark = pytest.mark.usefixtures("broker")


def switch(client, user, to):
    return client.post(reverse(f"switch-{to}", args=[user.pk]), follow=True)


def test_it_ends_their_sessions_sockets_and_runs_and_no_one_elses(
    administrator, client, student, classmate, launch_for
):
    student.set_password(PASSWORD)
    student.save()
    browsers = {user: browser_of(user) for user in (student, classmate)}
    sockets = [{"user": user, "session": browser.session} for user, browser in browsers.items()]
    for user in browsers:
        claim_all(launch_for(user))
        launch_for(user)
    assert still_signed_in(sockets) == [True, True]
    assert reverse("switch-off", args=[student.pk]) in client.post(reverse("find-student"), {"detail": "student"}).text

    assert reverse("switch-on", args=[student.pk]) in switch(client, student, "off").text

    assert still_signed_in(sockets) == [False, True]
    stopped = [(run.cancel_requested, run.outcome) for run in Run.objects.all()]
    assert stopped == [(True, ""), (False, "cancelled"), (False, ""), (False, "")]
    answer = Client().post(reverse("account_login"), {"login": "student", "password": PASSWORD}, follow=True)
    assert "This account is switched off" in answer.text
    with pytest.raises(InputError, match="switched off"):
        launch_for(student)

    switch(client, student, "on")
    assert (who(browsers[student]), who(sign_in("student"))) == (None, "student")
    assert launch_for(student).runs.get().course


def test_no_link_to_it_or_made_by_it_comes_back(administrator, client, course, student, instructor):
    links = [link_for(student.enrolments.get(), instructor), issue_link(student, "reset").get_absolute_url()]
    links.append(link_for(waiting_seat(course), instructor))
    for user, statuses in ((student, [404, 404, 200]), (instructor, [404] * 3)):
        switch(client, user, "off")
        switch(client, user, "on")
        assert [Client().get(link).status_code for link in links] == statuses


def test_no_one_switches_themselves_off(administrator, client):
    assert "Another administrator" in switch(client, administrator, "off").text
    assert who(client) == "administrator"


def test_a_course_keeps_an_instructor_who_can_sign_in(administrator, client, course, instructor, stranger):
    course.enrolments.create(user=stranger, role="instructor")
    switch(client, stranger, "off")
    answer = browser_of(instructor).post(url_of("drop-person", instructor.enrolments.get()), follow=True)
    assert "last instructor" in answer.text
