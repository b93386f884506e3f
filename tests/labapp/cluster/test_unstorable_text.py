"""SQLite stores a NUL, an over-long text and any number. PostgreSQL refuses them, and no page may fail for that."""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from django.db import DataError, transaction
from django.test import Client

import labapp
from labapp.courses.models import Course
from tests.labapp.test_every_route import RULES, address_of, things, visitors  # noqa: F401

pytestmark = pytest.mark.postgres

VALUES = ("a\0b", "9" * 260, "9" * 12)
FIELD = re.compile(r'<(?:input|select|textarea|button)\b[^>]*\bname="([^"]+)"(?:[^>]*\bvalue="([^"]*)")?')
READ_BY_NAME = re.compile(r'request\.(?:GET|POST)(?:\.get\(|\[)"([\w-]+)"')


def failure(client, method, address, fields):
    with transaction.atomic():
        try:
            getattr(client, method)(address, fields).getvalue()
        except (DataError, OverflowError) as error:
            return repr(error)
        finally:
            transaction.set_rollback(True)
    return None


def test_the_database_refuses_them(db):
    for value in VALUES[:2]:
        with pytest.raises(DataError), transaction.atomic():
            Course.objects.create(title=value)


@pytest.mark.timeout(900)
def test_no_page_passes_them_on(visitors, things, settings):  # noqa: F811
    """Each field of a page's forms has its turn, with the others filled in. Then all that any view reads, at once."""
    settings.LAB_HAS_MAIL = True
    names = {
        name for path in Path(labapp.__file__).parent.rglob("*.py") for name in READ_BY_NAME.findall(path.read_text())
    }
    failures = {}
    for route, (allowed, _) in RULES.items():
        client, address = Client(), address_of(route, things)
        with suppress(StopIteration):
            client.force_login(next(visitors[role] for role in ("owner", "instructor") if role in allowed))
        page = client.get(address).getvalue().decode(errors="replace")
        form = {name: value or "1" for name, value in FIELD.findall(page) if name != "csrfmiddlewaretoken"}
        for value in VALUES:
            tries = [("post", address, form | {name: value}) for name in list(form)[:8]]
            tries += [(method, address, dict.fromkeys(names, value)) for method in ("get", "post")]
            tries += [("get", address.replace(part, value), {}) for part in re.findall(r"/(\d+|own|say)\b", address)]
            failures |= {(route, error): asked for asked in tries if (error := failure(client, *asked))}
    assert not failures
