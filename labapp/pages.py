"""Answers each HTTP request in one call, on a thread that keeps its database connection.

Django's own handler starts a thread for each request, and crosses to it twice for each middleware and once for each
signal. On a busy machine, every crossing waits for a CPU.
"""

from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import IO, Any

from asgiref.sync import sync_to_async
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, get_script_prefix
from django.core.signals import request_started
from django.http import HttpResponseBase, StreamingHttpResponse
from django.urls import set_script_prefix

from labapp.config.stores import POSTGRES_PAGE_THREADS, uses_postgres

PAGE_THREADS = POSTGRES_PAGE_THREADS if uses_postgres() else 32


class Pages(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        threads = ThreadPoolExecutor(PAGE_THREADS, "page")
        self._answer_on_thread = sync_to_async(self._answer, thread_sensitive=False, executor=threads)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """The event loop reads and sends, so a slow client holds no thread."""
        with suppress(RequestAborted):
            with await self.read_body(receive) as body:
                response = await self._answer_on_thread(scope, body)
            await self.send_response(response, send)

    def _answer(self, scope: Any, body: IO[bytes]) -> HttpResponseBase:
        set_script_prefix(get_script_prefix(scope))
        request_started.send(type(self), scope=scope)
        request, refusal = self.create_request(scope, body)
        response = self.get_response(request) if request else refusal
        assert response is not None
        with closing(response):
            if isinstance(response, StreamingHttpResponse):  # A static file, which must be read before it is closed.
                response.streaming_content = _at_once(response.getvalue())
        return response


async def _at_once(content: bytes) -> AsyncIterator[bytes]:
    yield content
