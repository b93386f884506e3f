"""University sign-in, against a real OpenID Connect provider on loopback."""

from base64 import b64encode
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from oidc_provider_mock import run_server_in_thread

from labapp.accounts.identity import Identity
from labapp.accounts.models import User
from labapp.config.services import University
from labapp.courses.joining.codes import rotate_code
from labapp.courses.models import Course
from tests.labapp.courses.people.acts import NEW_PASSWORD, browser_of, link_for, sign_up, url_of, waiting_seat, who
from tests.live import free_port

SECRET = "the-clients-own-secret"
ZOE = {"name": "Zoë Example", "preferred_username": "zex1", "email": "Zoe@example.edu", "email_verified": True}


@pytest.fixture(scope="module")
def port():
    with pytest.MonkeyPatch.context() as patch, run_server_in_thread() as server:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        patch.setenv("no_proxy", "*")
        yield server.server_port


@pytest.fixture
def use_issuer(settings, broker):
    def use(issuer, **changes):
        usual = University(issuer, "lab", SECRET, "Example University", "preferred_username")
        settings.LAB_UNIVERSITY = replace(usual, **changes)
        provider = settings.SOCIALACCOUNT_PROVIDERS["openid_connect"] | {"APPS": [settings.LAB_UNIVERSITY.allauth_app]}
        settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": provider}

    return use


@pytest.fixture
def way_back(port, use_issuer, db):
    """Signs in at the provider, and gives the address that it sends the browser back to."""
    use_issuer(f"http://127.0.0.1:{port}")

    def go(client, claims=ZOE, sub="1001", action="allow", **form):
        requests.put(f"http://127.0.0.1:{port}/users/{sub}", json=claims, timeout=20).raise_for_status()
        there = client.post(reverse("university-login"), form).url
        answer = requests.post(there, {"sub": sub, "action": action}, allow_redirects=False, timeout=20)
        assert answer.is_redirect, answer.text
        return answer.headers["Location"]

    return go


@pytest.fixture
def arrive(way_back):
    def arrive(client=None, **details):
        client = client or Client()
        return client.get(way_back(client, **details))

    return arrive


def test_it_is_off_unless_configured(client, db):
    assert "Continue with" not in client.get(reverse("account_login")).text
    assert client.post(reverse("university-login")).status_code == 404


def test_it_claims_waiting_seats_by_address_then_and_later(arrive, course, stranger):
    waiting_seat(course, email="zoe@example.edu")
    response = arrive()
    assert (who(response.client), response.url) == ("zex1", course.get_absolute_url())
    waiting_seat(stranger.enrolments.get().course, login="ZOE@example.edu")
    user = User.objects.get(username=who(arrive().client))
    assert (user.enrolments.count(), user.has_usable_password()) == (2, False)
    assert browser_of(user).get(reverse("account_change_password"), follow=True).status_code == 200


@pytest.mark.parametrize(
    ("claims", "seats"),
    [
        (ZOE, []),
        ({}, [{}]),
        (ZOE | {"email_verified": False}, [{"email": "zoe@example.edu"}]),
        ({"email": "zoe@example.edu"}, [{"email": "zoe@example.edu"}]),
        (ZOE, [{"email": "zoe@example.edu", "dropped_at": timezone.now()}]),
        (ZOE, [{"login": "zoe@example.edu"}, {"email": "zoe@example.edu"}]),
        (ZOE, [{"login": "zex1"}]),
    ],
    ids=[
        "no seat",
        "nothing to go by",
        "unverified",
        "silent on verification",
        "dropped",
        "two seats",
        "a login alone",
    ],
)
def test_without_a_seat_there_is_no_account(arrive, course, claims, seats):
    for fields in seats:
        waiting_seat(course, **fields)
    assert "No seat is waiting" in arrive(claims=claims, next="/join/no-such-code/").text
    assert not User.objects.exists()


def test_the_login_may_come_from_another_claim(arrive, use_issuer, port, course):
    use_issuer(f"http://127.0.0.1:{port}", login_claim="uid")
    seat, join = waiting_seat(course, login="zex1"), rotate_code(course).get_absolute_url()
    arrive(next=join, claims={"preferred_username": "zex1"})
    assert course.students.get(user=None) == seat
    arrive(next=join, claims={"uid": "ZEX1"}, sub="1002")
    assert not course.students.filter(user=None)


@pytest.mark.parametrize("is_signed_in", [False, True])
@pytest.mark.parametrize(
    ("fields", "is_theirs"),
    [({}, True), ({"email": "someone-else@example.edu"}, False), ({"role": "instructor"}, False)],
)
def test_a_login_claims_only_a_students_seat_in_the_course_being_joined(
    arrive, course, stranger, is_signed_in, fields, is_theirs
):
    listed = waiting_seat(course, login="zex1", student_id="0042", **fields)
    namesake = waiting_seat(stranger.enrolments.get().course, login="zex1")
    join = rotate_code(course).get_absolute_url()
    if is_signed_in:
        waiting_seat(Course.objects.create(title="Last term"), email=ZOE["email"])
        arrive().client.post(join)
    else:
        arrive(next=join)
    own = course.enrolments.get(user__username=who(arrive().client))
    assert (own.role, own.student_id) == ("student", listed.student_id if is_theirs else "")
    namesake.refresh_from_db()
    assert namesake.user is None


@pytest.mark.parametrize("address", ["", "zoe@example.edu"])
def test_signing_in_again_does_not_redo_a_match_that_was_undone(arrive, course, instructor, address):
    waiting_seat(course, login="zex1", email=address)
    arrive(next=rotate_code(course).get_absolute_url())
    browser_of(instructor).post(url_of("unmatch-person", course.students.get()))
    assert who(arrive().client)
    assert course.students.values_list("login", "email").get(user=None) == ("zex1", "")


def test_an_archived_course_and_a_switched_off_account_claim_nothing(arrive, course, stranger):
    waiting_seat(course, email=ZOE["email"])
    later = waiting_seat(stranger.enrolments.get().course, email=ZOE["email"])
    Course.objects.filter(pk=later.course_id).update(archived_at=timezone.now())
    assert who(arrive().client)
    Course.objects.update(archived_at=None)
    User.objects.update(is_active=False)
    assert arrive().url == reverse("account_inactive")
    assert later.course.students.get().user is None


def test_entras_verified_domain_stands_for_a_verified_address(arrive, course):
    waiting_seat(course, email="zoe@example.edu")
    assert not who(arrive(claims={"email": ZOE["email"], "xms_edov": False}).client)
    assert who(arrive(claims={"email": ZOE["email"], "xms_edov": True}).client) == "zoe"


@pytest.mark.parametrize(
    ("token", "userinfo", "address"),
    [
        ({"email": "a@example.edu", "xms_edov": True}, {"email": "a@example.edu"}, "a@example.edu"),
        ({"email": "a@example.edu", "xms_edov": True}, {"email": "b@example.edu"}, "a@example.edu"),
        ({"xms_edov": True}, {"email": "b@example.edu"}, ""),
        ({"email": "a@example.edu", "email_verified": "false", "xms_edov": True}, {}, ""),
        ({"preferred_username": "a@example.edu", "email": "a@example.edu"}, {}, ""),
    ],
)
def test_a_proof_covers_only_the_address_beside_it(token, userinfo, address):
    assert Identity.from_claims({"id_token": token, "userinfo": userinfo}, "preferred_username").email == address


@pytest.mark.parametrize(
    ("registered", "chosen", "gets_in"),
    [("basic", "", True), ("post", "client_secret_post", True), ("post", "", False)],
)
def test_the_client_proves_itself_as_it_was_registered(arrive, use_issuer, port, course, registered, chosen, gets_in):
    issuer = f"http://127.0.0.1:{port}"
    asked = {"redirect_uris": [f"http://testserver{reverse('university-callback')}"]}
    asked |= {"token_endpoint_auth_method": f"client_secret_{registered}"}
    client = requests.post(f"{issuer}/oauth2/clients", json=asked, timeout=20).json()
    use_issuer(issuer, client_id=client["client_id"], client_secret=client["client_secret"], token_auth_method=chosen)
    waiting_seat(course, email=ZOE["email"])
    assert bool(who(arrive().client)) == gets_in


@pytest.mark.parametrize(
    ("listed", "is_basic"),
    [(None, True), (["client_secret_post", "client_secret_basic"], True), (["client_secret_post"], False)],
)
def test_basic_is_used_unless_the_provider_lacks_it(arrive, use_issuer, settings, port, monkeypatch, listed, is_basic):
    use_issuer(f"http://127.0.0.1:{port}", client_id="urn:lab", client_secret="a+b%c")
    app = settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"][0]
    app["settings"]["openid_configuration_overrides"] = {"token_endpoint_auth_methods_supported": listed}
    sent, send = {}, requests.Session.send

    def watched(session, request, **options):
        sent[urlsplit(request.url).path] = request
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", watched)
    arrive()
    basic = f"Basic {b64encode(b'urn%3Alab:a%2Bb%25c').decode()}"
    exchange = sent["/oauth2/token"]
    proof = exchange.headers.get("Authorization"), parse_qs(exchange.body).get("client_secret")
    assert proof == ((basic, None) if is_basic else (None, ["a+b%c"]))


def test_it_never_takes_a_local_account_by_name_or_address(arrive, course, stranger):
    local = User.objects.create(username="zex1", email="zoe@example.edu", proven_email="zoe@example.edu")
    waiting_seat(course, user=local, login="zex1", email="zoe@example.edu")
    assert not who(arrive().client)
    assert "has an account already" in arrive(next=rotate_code(course).get_absolute_url()).text
    waiting_seat(stranger.enrolments.get().course, email=ZOE["email"])
    assert who(arrive().client) == "zex12"
    assert course.students.get().user == local


@pytest.mark.parametrize("way", ["code", "code and roster", "link"])
def test_an_invitation_makes_an_account_with_one_seat(arrive, course, instructor, way):
    url = link_for(waiting_seat(course), instructor) if way == "link" else rotate_code(course).get_absolute_url()
    if way == "code and roster":
        waiting_seat(course, login="zex1")
    assert arrive(next=url).url == course.get_absolute_url()
    seat = course.students.get()
    assert (seat.user.username, seat.name, seat.is_unmatched) == ("zex1", "Zoë Example", way == "code")


def test_someone_dropped_before_they_came_cannot_use_the_code(arrive, course):
    waiting_seat(course, login="zex1", dropped_at=timezone.now())
    assert "You were dropped" in arrive(next=rotate_code(course).get_absolute_url()).text


def test_connecting_matches_the_roster_and_lets_them_sign_in(arrive, course, instructor):
    own = sign_up(rotate_code(course).get_absolute_url()).client
    waiting_seat(course, login="zex1", student_id="0042")
    assert not who(arrive(process="connect").client)
    arrive(own, process="connect")
    assert course.students.values_list("user__username", "student_id").get() == ("zoe", "0042")
    assert "belongs to another account" in arrive(browser_of(instructor), process="connect").text
    assert who(arrive().client) == "zoe"
    assert ZOE["email"] in own.get(reverse("account")).text
    own.post(reverse("university-disconnect"))
    assert not who(arrive().client)


def test_an_instructor_who_resets_an_account_cannot_follow_its_owner(arrive, course, instructor, stranger):
    seat = waiting_seat(course, email=ZOE["email"])
    arrive()
    taken = Client().post(link_for(seat, instructor), NEW_PASSWORD).client
    elsewhere = waiting_seat(stranger.enrolments.get().course, email=ZOE["email"]).course
    assert arrive().client.get(elsewhere.get_absolute_url()).status_code == 200
    assert (who(taken), taken.get(elsewhere.get_absolute_url()).status_code) == ("zex1", 404)


def test_another_issuers_subject_is_another_person(arrive, use_issuer, port, course):
    waiting_seat(course, email=ZOE["email"])
    assert who(arrive().client)
    use_issuer(f"http://localhost:{port}")
    assert not who(arrive().client)


def test_the_way_back_works_only_in_the_browser_that_left(way_back, client, course):
    waiting_seat(course, email=ZOE["email"])
    url = way_back(client)
    assert not who(Client().get(url).client)
    assert who(client.get(url).client)


def test_the_provider_is_given_the_public_address_and_a_challenge(way_back, client, settings):
    settings.LAB_PUBLIC_ORIGIN = "https://lab.example.edu"
    asked = parse_qs(urlsplit(client.post(reverse("university-login")).url).query)
    assert asked["redirect_uri"] == ["https://lab.example.edu/accounts/university/callback/"]
    assert asked["code_challenge_method"] == ["S256"]


def test_failures_get_a_page_and_the_log_gets_no_secret(way_back, arrive, use_issuer, client, caplog):
    assert "cancelled" in arrive(action="deny").text
    assert client.get(way_back(client).replace("code=", "code=x")).status_code == 502
    use_issuer(f"http://127.0.0.1:{free_port()}")
    assert client.post(reverse("university-login")).status_code == 502
    assert caplog.text.count("University sign-in failed") == 2
    assert SECRET not in caplog.text


@pytest.mark.slow
def test_a_class_behind_one_address_gets_in(arrive, course):
    for number in range(61):
        seat = waiting_seat(course, email=f"s{number}@example.edu")
        assert who(arrive(claims={"email": seat.email, "email_verified": True}, sub=number).client) == f"s{number}"
