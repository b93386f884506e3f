from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.demo import ensure_demo_accounts
from labapp.courses.models import students_of

LOGIN = "/accounts/login/"
PASSWORDS = {"instructor": "first-long-secret", "student": "second-long-secret"}


@pytest.fixture(autouse=True)
def demo(db, broker, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    ensure_demo_accounts(PASSWORDS)


def sign_in(client, name, password=None, **more):
    return client.post(LOGIN, {"login": name, "password": password or PASSWORDS[name], **more})


@pytest.mark.parametrize("typed", ["student", "Student", " student "])
def test_signing_in_leads_to_the_launch_page(client, typed):
    assert sign_in(client, typed, PASSWORDS["student"]).url == "/"
    assert client.get("/").status_code == 200


def test_a_session_lasts_until_it_expires(client):
    client.force_login(User.objects.get(username="student"))
    Session.objects.update(expire_date=timezone.now() + timedelta(minutes=1))
    assert client.get("/").status_code == 200
    Session.objects.update(expire_date=timezone.now())
    assert client.get("/").status_code == 302


def test_a_wrong_password_says_so(client):
    assert "not correct" in sign_in(client, "student", "wrong").text
    assert client.get("/").status_code == 302


@pytest.mark.parametrize(("asked", "reached"), [("/history/", "/history/"), ("https://elsewhere.test/", "/")])
def test_signing_in_returns_only_to_this_site(client, asked, reached):
    assert sign_in(client, "student", next=asked).url == reached


def test_guessing_locks_one_account_and_not_the_classroom(client):
    for _ in range(40):
        sign_in(client, "student", "wrong")
    assert "Too many failed" in sign_in(client, "student").text
    assert sign_in(client, "instructor").status_code == 302


def test_nobody_can_sign_themselves_up(client):
    assert client.get("/accounts/signup/").status_code == 404


def test_signing_out_ends_the_session(client):
    sign_in(client, "student")
    client.post("/accounts/logout/")
    assert client.get("/").url.startswith(LOGIN)


def test_a_live_page_whose_session_ended_reloads_whole(client):
    assert client.get("/history/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_a_changed_password_survives_the_next_start(client):
    sign_in(client, "student")
    new = "a-third-long-secret"
    client.post("/accounts/password/change/", {"oldpassword": PASSWORDS["student"], "password1": new, "password2": new})
    ensure_demo_accounts(PASSWORDS)
    assert User.objects.get(username="student").check_password(new)


def test_a_deleted_demo_student_stays_deleted():
    User.objects.get(username="student").delete()
    ensure_demo_accounts(PASSWORDS)
    assert User.objects.get().username == "instructor"


def test_the_demo_instructor_teaches_the_demo_student():
    assert [user.username for user in students_of(User.objects.get(username="instructor"))] == ["student"]
    assert not students_of(User.objects.get(username="student"))
