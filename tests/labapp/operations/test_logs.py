import json
import logging
import os
import subprocess
import sys

import pytest
from django.urls import reverse

from labapp.accounts.codes import new_code
from labapp.config.logs import HIDDEN, JsonLines, readable, without_secrets
from tests.labapp.test_every_route import all_routes
from tests.live import CHECKOUT

CODE = "abcd-efgh-jkmn"
PLACES = [
    ("redis://:{}@127.0.0.1:6379/0", "short"),
    ("postgres://lab:{}@db/lab", "p@ss/w#rd"),
    ("smtp+tls://a%40example.edu:{}@mail.example.edu", "pw"),
    ("host=db password={} dbname=lab", "pw1"),
    ("<ASGIRequest: GET '/accounts/university/callback/?code={}&state=x'>", "from-the-provider"),
    ("Internal Server Error: /join/{}/", "ABCD EFGH JKMN"),
    ("/accounts/login/?next=%2Flink%2F{}%2F", CODE),
]
SETTINGS = {
    "LAB_SECRET_KEY": "{}",
    "LAB_OIDC_CLIENT_SECRET": "{}",
    "E2B_API_KEY": "{}",
    "MODAL_TOKEN_SECRET": "{}",
    "LAB_REDIS_URL": "redis://:{}@127.0.0.1:0/0",
    "LAB_MAIL_URL": "smtp://lab:{}@127.0.0.1?from=lab@example.edu",
}
FAILING = """
import logging, os, threading, warnings, django
django.setup()
key = os.environ["LAB_SECRET_KEY"]
logging.getLogger("uvicorn.error").info("Started with %s", key)
warnings.warn(key)
thread = threading.Thread(target=int, args=[key])
thread.start()
thread.join()
raise ValueError(key)
"""


@pytest.mark.parametrize(("place", "secret"), PLACES)
def test_a_secret_is_hidden_by_its_place(place, secret):
    hidden = without_secrets(place.format(secret))
    assert secret not in hidden
    assert hidden.startswith(place.partition("{}")[0] + HIDDEN)


@pytest.mark.parametrize("name", SETTINGS)
def test_a_settings_secret_is_hidden_anywhere(name, monkeypatch):
    said = "It refused 'swordfish-1234'."
    assert without_secrets(said) == said
    monkeypatch.setenv(name, SETTINGS[name].format("swordfish-1234"))
    assert without_secrets(said) == f"It refused '{HIDDEN}'."


def test_no_routes_code_reaches_the_log(db, client, caplog, monkeypatch):
    def fail(typed):
        raise ValueError(f"while serving {path}")

    for module in ("accounts.models", "courses.joining.codes"):
        monkeypatch.setattr(f"labapp.{module}.as_written", fail)
    client.raise_request_exception = False
    names = [name for name, parameters in all_routes() if "code" in parameters]
    assert len(names) >= 3
    for name in names:
        caplog.clear()
        code = new_code(16)
        path = reverse(name, args=[code])
        assert client.get(path).status_code == 500
        record = next(record for record in caplog.records if record.name == "django.request")
        assert logging.Formatter().format(record).count(code) >= 2
        entry = json.loads(line := JsonLines().format(record))
        assert code not in line
        assert list(entry) == ["time", "level", "logger", "message", "traceback"]
        assert HIDDEN in entry["message"]
        assert HIDDEN in entry["traceback"]


def test_all_that_a_failing_process_prints_is_json_with_no_secret():
    settings = {"DJANGO_SETTINGS_MODULE": "labapp.config.settings", "LAB_SECRET_KEY": "swordfish-1234"}
    command = [sys.executable, "-c", FAILING]
    log = subprocess.run(command, env=os.environ | settings, cwd=CHECKOUT, capture_output=True, text=True).stderr
    lines = log.splitlines()
    assert [json.loads(line)["level"] for line in lines] == ["INFO", "WARNING", "CRITICAL", "CRITICAL"]
    assert all(HIDDEN in line for line in lines)
    assert "swordfish" not in log
    assert readable(f"{log}Redis's own words").splitlines()[-2:] == [f"ValueError: {HIDDEN}", "Redis's own words"]
