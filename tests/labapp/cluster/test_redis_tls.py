"""Every kind of connection to Redis, against a real server whose certificate is from a private authority."""

import json
import os
import subprocess
import sys

import pytest

from labapp.cli.site import checks
from labapp.config import stores
from sandboxes.policy.posture import InputError
from tests.live import CHECKOUT, ENDING_WITH_PARENT, free_port, is_listening, wait_for

KINDS = ["broker", "channel layer", "cache", "health check"]
CONNECT = """
import asyncio, json, django
django.setup()
from channels.layers import get_channel_layer
from django.core.cache import cache
from labapp.operations import health
from labapp.runs.scheduling import jobs

ways = {
    "broker": lambda: jobs.waiting("wasm"),
    "channel layer": lambda: asyncio.run(get_channel_layer().group_send("group", {"type": "hello"})),
    "cache": lambda: cache.get("key"),
    "health check": health._ping_redis,
}
outcomes = {}
for kind, connect in ways.items():
    try:
        connect()
        outcomes[kind] = "connected"
    except Exception as error:
        outcomes[kind] = "refused" if "certificate verify failed" in str(error) else repr(error)
print(json.dumps(outcomes))
"""


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    """Its port, and the certificate, which is its own authority and names `localhost` alone."""
    folder, port = tmp_path_factory.mktemp("tls-redis"), free_port()
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem -days 2"
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run([*make.split(), *names], cwd=folder, check=True, capture_output=True)
    (folder / "ca.pem").chmod(0o644)
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file ca.pem --tls-key-file key.pem"
    command = ["env", "LC_ALL=C", "redis-server", *options.split(), "--tls-auth-clients", "no", "--requirepass", "word"]
    with subprocess.Popen([*ENDING_WITH_PARENT, *command], cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: is_listening(port), "Redis")
            yield port, folder / "ca.pem"
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("host", "query", "outcome"),
    [
        pytest.param("localhost", "", "refused", id="unknown authority"),
        pytest.param("localhost", "?ssl_ca_certs={}", "connected", id="named authority"),
        pytest.param("127.0.0.1", "?ssl_ca_certs={}", "refused", id="another host's certificate"),
    ],
)
def test_every_connection_checks_the_certificate(tls_redis, monkeypatch, host, query, outcome):
    port, ca_file = tls_redis
    monkeypatch.setenv("LAB_REDIS_URL", f"rediss://:word@{host}:{port}/0{query.format(ca_file)}")
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "labapp.config.settings"}

    printed = subprocess.check_output([sys.executable, "-c", CONNECT], env=environment, cwd=CHECKOUT)

    assert json.loads(printed) == dict.fromkeys(KINDS, outcome)
    if outcome == "connected":
        checks.reach_redis()
    else:
        with pytest.raises(InputError, match=r"certificate was refused.*ssl_ca_certs"):
            checks.reach_redis()


@pytest.mark.parametrize(
    ("path", "said"), [("ca.pem", "whole path"), ("/missing/ca.pem", "No such file"), (__file__, "no PEM certificate")]
)
def test_an_authority_that_cannot_be_used_is_named(monkeypatch, path, said):
    monkeypatch.setenv("LAB_REDIS_URL", f"rediss://:word@localhost/0?ssl_ca_certs={path}")
    with pytest.raises(InputError, match=said):
        stores.redis_url()
