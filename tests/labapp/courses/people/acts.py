"""What people do in a browser to get into a course."""

import re

from django.contrib.auth import get_user
from django.test import Client
from django.urls import reverse

from labapp.courses.models import Role

PASSWORD = "a-long-enough-secret"
NEW_PASSWORD = {"password1": "another-long-secret", "password2": "another-long-secret"}


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


def who(client):
    return get_user(client).username or None


def waiting_seat(course, name="Zoë Example", role=Role.STUDENT, **fields):
    return course.enrolments.create(name=name, role=role, **fields)


def url_of(route, seat):
    return reverse(route, args=[seat.course_id, seat.pk])


def links_in(text):
    return re.findall(r"http://testserver((?:/accounts)?/link/[a-z0-9-]+/)", text)


def link_for(seat, instructor):
    """None if it is refused."""
    return next(iter(links_in(browser_of(instructor).post(url_of("person-link", seat)).text)), None)


def sign_up(url, username="zoe", name="Zoë Example", **fields):
    """In a new browser. The response has it as `client`."""
    typed = {"name": name, "username": username, "password1": PASSWORD, "password2": PASSWORD}
    return Client().post(url, typed | fields)


def sign_in(username, password=PASSWORD, **headers):
    client = Client()
    client.post(reverse("account_login"), {"login": username, "password": password}, headers=headers)
    return client
