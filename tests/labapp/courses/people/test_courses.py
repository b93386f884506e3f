import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from labapp.accounts.models import User
from labapp.courses.models import Course, Role
from tests.labapp.conftest import enrolled
from tests.labapp.courses.people.acts import browser_of, url_of, waiting_seat

TABS = ("course", "course-labs", "course-people", "gradebook", "course-settings")


def test_instructors_and_site_staff_create_courses(instructor, assistant, student):
    administrator = User.objects.create(username="administrator", is_staff=True)
    for user, may in ((instructor, True), (administrator, True), (assistant, False), (student, False)):
        browser_of(user).post(reverse("new-course"), {"title": user.username, "time_zone": "Europe/Berlin"})
        assert Course.objects.filter(title=user.username).exists() == may
    made = Course.objects.get(title="administrator")
    assert (str(made.zone), made.enrolments.get().role) == ("Europe/Berlin", Role.INSTRUCTOR)
    assert made.join_code.code


@pytest.mark.parametrize("bad", [{"title": " "}, {"title": "x" * 201}, {"title": "a\0"}, {"time_zone": "Mars/Base"}])
def test_bad_settings_change_nothing(course, instructor, bad):
    client, url = browser_of(instructor), reverse("course-settings", args=[course.pk])
    assert client.post(url, {"title": "Renamed"} | bad).status_code == 400
    assert Course.objects.get().title == "Sandboxing"
    client.post(url, {"title": "Renamed"})
    assert Course.objects.get().title == "Renamed"


def test_each_role_is_shown_just_the_tabs_that_it_can_open(course, instructor, assistant, student):
    urls = [reverse(route, args=[course.pk]) for route in TABS]
    for user, count in ((instructor, 5), (assistant, 4), (student, 1)):
        client = browser_of(user)
        page = client.get(urls[0]).text
        shown = [url for url in urls if f'href="{url}"' in page]
        assert shown == [url for url in urls if client.get(url).status_code == 200] == urls[:count]


def test_dropping_closes_the_course_and_restoring_opens_it(course, instructor, student, stranger):
    seat, client = student.enrolments.get(), browser_of(student)
    for route, is_in in (("drop-person", False), ("restore-person", True)):
        browser_of(instructor).post(url_of(route, seat))
        listed = client.get(reverse("courses")).text
        assert ("Sandboxing" in listed) == (client.get(course.get_absolute_url()).status_code == 200) == is_in
        assert "Another course" not in listed


@pytest.mark.parametrize(("route", "typed"), [("drop-person", {}), ("person", {"role": Role.ASSISTANT})])
def test_the_last_instructor_stays(course, instructor, route, typed):
    seat, client = instructor.enrolments.get(), browser_of(instructor)
    waiting_seat(course, role=Role.INSTRUCTOR)
    assert "last instructor" in client.post(url_of(route, seat), typed, follow=True).text
    assert client.get(url_of("person", seat)).status_code == 200
    enrolled("colleague", course, Role.INSTRUCTOR)
    assert client.post(url_of(route, seat), typed, follow=True).status_code == 200
    assert client.get(url_of("person", seat)).status_code == 404


def test_a_seat_of_another_course_cannot_be_reached_through_ones_own(course, instructor, stranger):
    for route in ("person", "drop-person", "restore-person", "unmatch-person", "person-link", "mail-person-link"):
        url = reverse(route, args=[course.pk, stranger.enrolments.get().pk])
        assert browser_of(instructor).post(url).status_code == 404


def test_adding_a_person_makes_a_seat_and_touches_no_account(course, instructor, stranger):
    client, url = browser_of(instructor), reverse("add-person", args=[course.pk])
    client.post(url, {"role": "assistant", "login": stranger.username, "email": "One@Example.edu"})
    assert course.enrolments.values_list("user", "email").get(role="assistant") == (None, "one@example.edu")
    again = client.post(url, {"role": "student", "name": "Kept as typed", "email": "ONE@example.edu"}).text
    assert "has this already" in again
    assert "Kept as typed" in again
    assert "Give a name" in client.post(url, {"role": "student"}).text
    assert course.enrolments.count() == 2


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"q": "example ZOE"}, ["Zoë Example"]),
        ({"q": "0042"}, ["Student 1"]),
        ({"section": "B"}, ["Student 1"]),
        ({"show": "staff"}, ["assistant"]),
        ({"show": "waiting", "page": "x"}, ["Student 1", "Zoë Example"]),
        ({"q": "%\0", "show": "?"}, []),
    ],
)
def test_people_are_found(course, assistant, query, found):
    waiting_seat(course, section="A")
    waiting_seat(course, "Student 1", section="B", student_id="0042")
    page = browser_of(assistant).get(reverse("course-people", args=[course.pk]), query).context["page"]
    assert list(map(str, page)) == found


def test_the_people_page_asks_no_more_of_a_larger_class(course, instructor):
    client, counts = browser_of(instructor), []
    for size in (3, 30):
        for number in range(size):
            enrolled(f"student-{size}-{number}", course, Role.STUDENT)
        with CaptureQueriesContext(connection) as queries:
            assert f"student-{size}-2" in client.get(reverse("course-people", args=[course.pk])).text
        counts.append(len(queries))
    assert counts[0] == counts[1]
