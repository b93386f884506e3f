"""Whether the web process can reach what it needs. Anyone may ask, so causes go only to the log."""

import logging

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from redis import Redis, RedisError

from labapp.runs.models import Heartbeat

logger = logging.getLogger(__name__)

REDIS_TIMEOUT_S = 2


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    faults = "".join(f"{name} is down\n" for name in services_down())
    return HttpResponse(faults or "ok\n", content_type="text/plain", status=503 if faults else 200)


def services_down() -> list[str]:
    down = []
    for name, ask in (("the database", Heartbeat.objects.exists), ("Redis", _ping_redis)):
        try:
            ask()
        except (Error, RedisError) as error:
            logger.warning("Could not reach %s: %s", name, error)
            down.append(name)
    return down


def _ping_redis() -> None:
    url = str(settings.CACHES["default"]["LOCATION"])
    with Redis.from_url(url, socket_timeout=REDIS_TIMEOUT_S, socket_connect_timeout=REDIS_TIMEOUT_S) as client:
        client.ping()
