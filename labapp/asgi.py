"""The web process: pages and websockets."""

import gc
import os
import resource
import warnings

from django.core.asgi import get_asgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "labapp.config.settings"
_pages = get_asgi_application()
# WhiteNoise hands over each static file as a plain iterator, which Django then reads whole, on a thread.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

# These import models, which Django must be set up for.
from channels.auth import AuthMiddlewareStack  # noqa: E402
from channels.generic.websocket import AsyncWebsocketConsumer  # noqa: E402
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from django.urls import get_resolver, path, re_path  # noqa: E402

from labapp.coursework.exams.shutting import shut_sockets  # noqa: E402
from labapp.runs.sockets.events import EVENTS_PATH, EventsConsumer  # noqa: E402
from labapp.terminals.consumer import TerminalConsumer  # noqa: E402


class _NoSuchSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    async def connect(self) -> None:
        await self.close()


_sockets = URLRouter(
    [
        path(EVENTS_PATH, EventsConsumer.as_asgi()),
        re_path(r"^ws/terminal/(?P<pk>[0-9]{1,15})/(?P<after>[0-9]{1,15})$", TerminalConsumer.as_asgi()),
        re_path("", _NoSuchSocket.as_asgi()),
    ]
)
application = ProtocolTypeRouter({"http": _pages, "websocket": AuthMiddlewareStack(shut_sockets(_sockets))})

# A login or a systemd service starts with 1,024 descriptors, and each browser holds several connections.
_most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (_most_descriptors, _most_descriptors))

# A full collection would walk every module, and stop all pages for a tenth of a second. The routes import the rest.
_ = get_resolver().url_patterns
gc.freeze()
