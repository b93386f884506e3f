"""The handler of HTTP requests, as uvicorn calls it."""

import pytest
from asgiref.testing import ApplicationCommunicator
from django.conf import settings

from labapp.asgi import application

pytestmark = pytest.mark.django_db(transaction=True)


def request(path, query=b""):
    scope = {"type": "http", "method": "GET", "path": path, "query_string": query, "headers": [(b"host", b"localhost")]}
    return ApplicationCommunicator(application, scope)


async def get(path, query=b""):
    asking, body, has_more = request(path, query), b"", True
    await asking.send_input({"type": "http.request"})
    start = await asking.receive_output(20)
    while has_more:
        part = await asking.receive_output(20)
        body, has_more = body + part.get("body", b""), part.get("more_body")
    await asking.wait(20)
    return start["status"], body


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse")
async def test_a_static_file_comes_whole():
    assert await get("/static/css/base.css") == (200, (settings.ASSETS_DIR / "static/css/base.css").read_bytes())


async def test_a_query_that_is_not_text_is_a_bad_request():
    assert (await get("/history/", b"\xff"))[0] == 400
