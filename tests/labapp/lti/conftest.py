from urllib.parse import parse_qsl, urlsplit

import pytest
from django.test import Client
from django.urls import reverse

from labapp.lti import keys
from labapp.lti.models import Platform as Registered
from labapp.lti.models import SigningKey
from tests.labapp.coursework.classroom import Classroom
from tests.lti_platform import CLIENT_ID, INSTRUCTOR, Platform, key_pair

SITE = "http://testserver"


class Browser(Client):
    """One person's, which goes between the platform and the lab."""

    def __init__(self, platform, subject):
        super().__init__(headers={"Sec-Fetch-Dest": "document"})
        self.platform, self.subject = platform, subject

    def signed_form(self, claims=None, life_s=300, **place):
        asked = self.get(self.platform.login_url(self.subject, **place))
        form = self.platform.launch_form(dict(parse_qsl(urlsplit(asked.url).query)), claims, life_s)
        return {name: form[name] for name in ("id_token", "state")}

    def send(self, form):
        self.page = self.post(reverse("lti-launch"), form, follow=True)
        return self.page

    def click(self, claims=None, **place):
        return self.send(self.signed_form(claims, **place))

    def choose(self, **data):
        self.page = self.post(self.path, data, follow=True)
        return self.page

    @property
    def path(self):
        return self.page.request["PATH_INFO"]

    @property
    def user_pk(self):
        return int(self.session.get("_auth_user_id", 0))


@pytest.fixture
def stranger_platform(db, broker, monkeypatch):
    """One that the lab does not know yet. It reads the lab's keys without a server between."""
    SigningKey.objects.create(private_pem=key_pair("lab")[0], public_pem=key_pair("lab")[1])
    with Platform() as platform:
        platform.known_keys = {"keys": keys.published_keys()}
        monkeypatch.setattr(platform, "get_tool_key_set", lambda: platform.known_keys)
        yield platform


@pytest.fixture
def platform(stranger_platform):
    platform, url = stranger_platform, stranger_platform.url
    urls = {"auth_url": f"{url}/authorize", "token_url": f"{url}/token", "keys_url": f"{url}/keys"}
    platform.row = Registered.objects.create(name="Campus", issuer=url, client_id=CLIENT_ID, **urls)
    platform.install(*(SITE + reverse(name) for name in ("lti-login", "lti-launch", "lti-keys")))
    return platform


@pytest.fixture
def browser_of(platform):
    def make(subject, *roles, **claims):
        return Browser(platform, platform.enrol(subject, *roles, **claims))

    return make


@pytest.fixture
def room(platform, browser_of, heartbeat):
    """A course that its instructor has linked, with a link to its one assignment."""
    room = Classroom()
    room.link = {"custom": {"assignment": str(room.assignment.pk), "lab": "first"}}
    room.teacher = browser_of("teacher", INSTRUCTOR, name="Teacher")
    room.teacher.force_login(room.instructor.user)
    room.teacher.click(**room.link)
    room.teacher.choose(account=f"connect-{room.instructor.user_id}")
    room.teacher.choose(course=room.course.pk)
    assert room.teacher.path == room.assignment.get_absolute_url()
    return room


@pytest.fixture
def enter(room, browser_of):
    """A new student clicks the link. Gives their browser, with their `seat`."""

    def enter(subject, **claims):
        browser = browser_of(subject, **claims)
        browser.click(**room.link)
        browser.seat = room.course.enrolments.get(lti_subject=subject, user=browser.user_pk)
        return browser

    return enter
