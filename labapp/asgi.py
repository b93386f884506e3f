"""The web process: pages and websockets."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor

import django
from channels.db import database_sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase

from labapp.stores import POSTGRES_PAGE_THREADS, uses_postgres

os.environ["DJANGO_SETTINGS_MODULE"] = "labapp.settings"
django.setup(set_prefix=False)

# These import models, which Django must be set up for.
from channels.auth import AuthMiddlewareStack  # noqa: E402
from channels.generic.websocket import AsyncWebsocketConsumer  # noqa: E402
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from django.urls import get_resolver, path, re_path  # noqa: E402

from labapp.runs.consumers import EventsConsumer  # noqa: E402
from labapp.terminals.consumer import TerminalConsumer  # noqa: E402

PAGE_THREADS = POSTGRES_PAGE_THREADS if uses_postgres() else 32


class _Pages(ASGIHandler):
    """Answers each request in one call, on a thread that keeps its database connection.

    Django's own handler starts a thread for each request, and crosses to it twice for each middleware.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        threads = ThreadPoolExecutor(PAGE_THREADS, "page")
        self._answer = database_sync_to_async(self.get_response, thread_sensitive=False, executor=threads)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        response: HttpResponseBase = await self._answer(request)
        return response


class _NoSuchSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    async def connect(self) -> None:
        await self.close()


_sockets = URLRouter(
    [
        path("ws/events/", EventsConsumer.as_asgi()),
        re_path(r"^ws/terminal/(?P<pk>[0-9]{1,15})/(?P<after>[0-9]{1,15})$", TerminalConsumer.as_asgi()),
        re_path("", _NoSuchSocket.as_asgi()),
    ]
)
application = ProtocolTypeRouter({"http": _Pages(), "websocket": AuthMiddlewareStack(_sockets)})

# A full collection would walk every module, and stop all pages for a tenth of a second. The routes import the rest.
_ = get_resolver().url_patterns
gc.freeze()
