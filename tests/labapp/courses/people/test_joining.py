from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.joining import seats
from labapp.courses.joining.codes import rotate_code
from labapp.courses.models import Role, SeatError, SeatLink
from tests.labapp.conftest import enrolled
from tests.labapp.courses.people.acts import (
    browser_of,
    link_for,
    links_in,
    sign_in,
    sign_up,
    url_of,
    waiting_seat,
    who,
)


@pytest.fixture
def join_url(course):
    return rotate_code(course).get_absolute_url()


def test_a_newcomer_types_the_code_and_makes_an_account(client, course, join_url):
    code = course.join_code.code
    for typed in (code.upper().replace("-", " "), f"https://lab.example.edu{join_url}"):
        assert client.post(reverse("join-code"), {"code": typed}).url == join_url
    assert "opens nothing" in client.post(reverse("join-code"), {"code": code[:-1]}).text
    response = sign_up(join_url, "Zoe", role="instructor")
    assert (who(response.client), response.url) == ("zoe", course.get_absolute_url())
    assert course.enrolments.values_list("name", "role").get() == ("Zoë Example", Role.STUDENT)


def test_a_signed_in_user_joins_by_post_and_keeps_their_role(course, join_url, stranger, instructor):
    browser_of(stranger).get(join_url)
    assert not course.students.exists()
    for user in (stranger, stranger, instructor):
        browser_of(user).post(join_url)
    assert [seat.user for seat in course.students] == [stranger]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"username": "STUDENT"}, "Someone has this username"),
        ({"username": "\N{CYRILLIC SMALL LETTER DZE}tudent"}, "Use only a to z"),
        ({"username": "x" * 151}, "at most 150"),
        ({"password1": "password", "password2": "password"}, "too common"),
        ({"password2": "something-else"}, "passwords differ"),
    ],
)
def test_a_refused_account_names_the_cause(join_url, student, bad, cause):
    page = sign_up(join_url, **bad).text
    assert cause in page
    assert "Zoë Example" in page
    assert User.objects.count() == 1


@pytest.mark.parametrize("change", [{}, {"close": ""}])
def test_a_rotated_or_closed_code_makes_no_account(course, join_url, instructor, change):
    assert sign_up(join_url, "early").status_code == 302
    browser_of(instructor).post(reverse("course-code", args=[course.pk]), change)
    assert sign_up(join_url, "late").status_code == 404
    assert not User.objects.filter(username="late").exists()


def test_a_full_code_leaves_no_account_behind(join_url, monkeypatch):
    monkeypatch.setattr(seats, "MAX_JOINED_BY_CODE", 1)
    assert [sign_up(join_url, name).status_code for name in ("first", "second")] == [302, 403]
    assert User.objects.get().username == "first"


def test_a_dropped_student_cannot_come_back_by_code_or_by_link(course, join_url, student, instructor):
    browser_of(instructor).post(url_of("drop-person", student.enrolments.get()))
    for url in (join_url, link_for(waiting_seat(course), instructor)):
        assert "You were dropped" in browser_of(student).post(url).text
    assert not course.students.filter(user=student).exists()


def test_a_link_survives_being_opened_and_is_used_once(client, course, instructor):
    link = link_for(seat := waiting_seat(course, login="ZExample"), instructor)
    assert link.split("/")[2] not in str(SeatLink.objects.values().get())
    for opened in (client.head(link), client.get(link)):
        assert opened["Referrer-Policy"] == "strict-origin"
        assert "no-store" in opened["Cache-Control"]
    assert 'value="zexample"' in opened.text
    assert [sign_up(link, name).status_code for name in ("zoe", "second")] == [302, 404]
    seat.refresh_from_db()
    assert seat.user.username == "zoe"


def test_of_two_who_post_a_link_at_once_only_one_gets_an_account(course, instructor):
    code = link_for(waiting_seat(course), instructor).split("/")[2]
    first, second = SeatLink.find(code), SeatLink.find(code)
    seats.accept(first, User(username="first"))
    with pytest.raises(SeatError):
        seats.accept(second, User(username="second"))
    assert not User.objects.filter(username="second").exists()


def test_a_link_attaches_an_account_but_is_not_spent_by_someone_with_a_seat(course, instructor, student, stranger):
    link = link_for(waiting_seat(course, role=Role.ASSISTANT), instructor)
    for user in (instructor, student):
        assert "already have a seat" in browser_of(user).post(link).text
    browser_of(stranger).post(link)
    assert course.enrolments.get(user=stranger).role == Role.ASSISTANT


@pytest.mark.parametrize("end", ["expiry", "withdrawn", "cancelled", "dropped", "promoted", "maker left"])
def test_what_ends_a_link(client, course, instructor, end):
    link = link_for(seat := waiting_seat(course), instructor)
    colleague = browser_of(enrolled("colleague", course, Role.INSTRUCTOR))
    assert client.get(link).status_code == 200
    {
        "expiry": lambda: SeatLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1)),
        "withdrawn": lambda: colleague.post(url_of("cancel-person-links", seat)),
        "cancelled": lambda: colleague.post(reverse("cancel-links", args=[course.pk])),
        "dropped": lambda: colleague.post(url_of("drop-person", seat)),
        "promoted": lambda: colleague.post(url_of("person", seat), {"name": seat.name, "role": "instructor"}),
        "maker left": lambda: colleague.post(url_of("drop-person", instructor.enrolments.get())),
    }[end]()
    assert sign_up(link).status_code == 404


def test_a_sheet_has_the_waiting_students_and_a_second_spoils_none(course, instructor, student):
    for name, fields in {"A": {"section": "1"}, "B": {}, "C": {"role": "assistant"}}.items():
        waiting_seat(course, name, **fields)
    waiting_seat(course, "D", dropped_at=timezone.now())
    client, url = browser_of(instructor), reverse("course-links", args=[course.pk])
    whole, section = links_in(client.post(url).text), links_in(client.post(url, {"section": "1"}).text)
    assert (len(whole), len(section)) == (2, 1)
    assert sign_up(whole[1]).status_code == 302
    assert Client().get(section[0]).status_code == 404, "a spare link to a claimed seat must not reset its account"


def test_a_class_behind_one_address_gets_in_while_someone_guesses(broker, course, join_url, instructor, student):
    for number in range(61):
        waiting_seat(course, f"Student {number}")
    links = links_in(browser_of(instructor).post(reverse("course-links", args=[course.pk])).text)
    for number in range(12):
        sign_in("student", "wrong")
        Client().get(f"/join/guess-{number}/")
    for number, link in enumerate(links):
        assert who(sign_up(link, f"linked-{number}").client)
        assert who(sign_up(join_url, f"joined-{number}").client)
        assert who(sign_in(f"joined-{number}"))
    assert course.students.exclude(user=None).count() == 1 + 2 * 61


def test_another_host_name_buys_no_more_guesses(broker, join_url):
    sign_up(join_url)
    assert who(sign_in("zoe", Host="localhost"))
    for port in range(10):
        sign_in("ZOE", "wrong", Host=f"localhost:{8000 + port}")
    assert not who(sign_in("zoe", Host="localhost"))
