"""The handler of HTTP requests, as uvicorn calls it."""

import threading

import pytest
from asgiref.testing import ApplicationCommunicator
from django.conf import settings
from django.core.signals import request_finished, request_started

from labapp.pages import Pages

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def threads():
    """Where each request began and ended."""
    names = []

    def note(**_):
        names.append(threading.current_thread().name)

    for signal in (request_started, request_finished):
        signal.connect(note)
    yield names
    for signal in (request_started, request_finished):
        signal.disconnect(note)


def request(path, query=b""):
    scope = {"type": "http", "method": "GET", "path": path, "query_string": query, "headers": [(b"host", b"localhost")]}
    return ApplicationCommunicator(Pages(), scope)


async def get(path, query=b""):
    asking, body, has_more = request(path, query), b"", True
    await asking.send_input({"type": "http.request"})
    start = await asking.receive_output(20)
    while has_more:
        part = await asking.receive_output(20)
        body, has_more = body + part.get("body", b""), part.get("more_body")
    await asking.wait(20)
    return start["status"], body


@pytest.mark.filterwarnings("error:StreamingHttpResponse")
async def test_a_static_file_comes_whole_and_its_request_ends_on_the_thread_where_it_began(threads):
    assert await get("/static/css/base.css") == (200, (settings.ASSETS_DIR / "static/css/base.css").read_bytes())
    began, ended = threads
    assert began == ended != threading.current_thread().name


async def test_a_query_that_is_not_text_is_a_bad_request():
    assert (await get("/history/", b"\xff"))[0] == 400


async def test_a_client_that_leaves_in_mid_body_takes_no_thread(threads):
    asking = request("/history/")
    await asking.send_input({"type": "http.request", "body": b"part", "more_body": True})
    await asking.send_input({"type": "http.disconnect"})
    await asking.wait(20)
    assert threads == []
